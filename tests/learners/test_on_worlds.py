"""The learners on real rollouts, joined to their worlds as a run joins them."""

import numpy as np
import pytest
import torch

from experiment.iterated.lineage import Lineage
from experiment.iterated.resolve import resolve
from experiment.iterated.training import training
from learners.core.numpy_play import act_in_numpy
from learners.core.ppo import ppo_loss
from learners.core.randomness import BatchRNG
from learners.core.rollout import turns
from learners.core.schedules import Progress
from scenarios.referential.scenes import draw_scenes

SEED = 40
GAME_LEARNERS = [
    {},
    {"learner": "mlp", "speech_window": 3},
    {"feedback": "target"},
    {"learner": "gru"},
    {"learner": "lstm", "continuous_actions": True},
    {"learner": "transformer", "scenario": "full_ref", "agents": 3, "speech_window": 4},
    {"learner": "recurrent", "central_critic": False},
    {"learner": "recurrent", "entities": False},
    {"continuous_actions": True},
    {"scenario": "full_ref", "agents": 4, "shared_network": False},
    {"learner": "recurrent", "memory_layers": 2},
    {"learner": "recurrent", "continuous_actions": True, "shared_network": False},
    {"learner": "recurrent", "memory": "none", "prediction": False, "central_critic": False},
    {"learner": "recurrent", "scenario": "full_ref", "agents": 3, "attention": True},
]
OUTSIDE = ["toy_envs:Uneven", "toy_talk:Lewis", "toy_talk:Steered", "toy_talk:Dialogue"]


def played(**settings):
    """A teacher and a pupil, both with large random weights, and one rollout of theirs."""
    lineage = Lineage(resolve({"worlds": 8, **settings}))
    generation = lineage.generation(2, lineage.new_pupil(1), lineage.new_pupil(2))
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for weight in (*generation.pupil.parameters(), *generation.teacher.parameters()):
            weight += 0.05 * torch.randn(weight.shape, generator=generator)
    with lineage.scenario.trainer(lineage.learner, training(lineage, [generation])) as trainer:
        return lineage, generation, trainer, trainer.collect(BatchRNG([SEED]))


def value_targets(trainer, rollout):
    return trainer.players.join([batch.value_targets for batch in trainer.credit(rollout, Progress(0))])


@pytest.mark.parametrize(
    "settings", [*GAME_LEARNERS, *({"scenario": f"tests.{name}"} for name in OUTSIDE)], ids=str
)
def test_the_ratio_is_one_before_the_first_gradient_step(settings):
    lineage, _, trainer, rollout = played(**settings)
    for member, batch in zip(trainer.players.stacks, trainer.credit(rollout, Progress(0)), strict=True):
        heads = batch.replay(member.network).heads
        for head, actions, before in zip(heads, batch.actions, batch.log_probs, strict=True):
            steps = min(len(head.logits), len(actions))
            ratios = (head.first(steps).log_prob(actions[:steps]) - before[:steps]).exp()
            assert torch.allclose(ratios[batch.active[:steps]], torch.ones(()), atol=1e-3)
        diagnostics = ppo_loss(member.network, batch, lineage.settings.ppo, [0.0] * len(heads))[1]
        assert not diagnostics["clipfrac"].any()


@pytest.mark.parametrize(
    ("settings", "in_numpy"),
    [
        ({}, True),
        ({"self_play": 0.0, "shared_network": False, "learner": "additive", "speaker": "mlp"}, True),
        ({"scenario": "full_ref", "agents": 3, "speech_window": 4, "self_play": 0.0}, True),
        ({"self_play": 1.0, "channel_noise": 0.2}, True),
        ({"learner": "gru"}, False),
        ({"learner": "recurrent", "continuous_actions": True}, False),
    ],
    ids=str,
)
def test_merged_players_and_numpy_play_as_each_network_does_by_itself(settings, in_numpy):
    lineage, generation, trainer, rollout = played(**settings)
    envs, merged = (
        lineage.scenario.vectorise([generation.train_kinds], 8, generation=2),
        trainer.players.merged(),
    )
    opening = (envs := lineage.scenario.wire(envs)).reset(seed=SEED)
    assert len(merged.stacks) == 1 and bool(act_in_numpy(merged, opening[0], BatchRNG([0]))) == in_numpy
    plain = list(turns(envs, trainer.players, opening, BatchRNG([SEED]), shows_memory=True))
    assert torch.allclose(
        rollout.observations[:-1], torch.stack([each.observations for each in plain]), atol=1e-4
    )
    for index, (actions, log_probs) in enumerate(zip(rollout.actions, rollout.log_probs, strict=True)):
        head = trainer.players.actions.head(torch.stack([each.logits[index] for each in plain]), index)
        assert torch.allclose(actions, torch.stack([each.actions[index] for each in plain]), atol=1e-4)
        assert torch.allclose(log_probs, head.log_prob(actions), atol=1e-3)


@pytest.mark.parametrize(("worlds", "width"), [(8, 32), (300, 256)])
def test_greedy_play_in_numpy_is_that_in_torch(worlds, width):
    lineage, generation, trainer, _ = played(worlds=worlds, width=width, steps=4, vocabulary=3)
    envs = lineage.scenario.vectorise([generation.train_kinds], worlds)
    quick, plain = (
        list(turns(envs, trainer.players, envs.reset(SEED), None, shown)) for shown in (False, True)
    )
    for ours, theirs in zip(quick, plain, strict=True):
        assert all(map(torch.equal, ours.actions, theirs.actions))
        torch.testing.assert_close(ours.logits, theirs.logits)


def test_merged_players_follow_the_weights_as_they_learn():
    _, _, trainer, rollout = played()
    for update in range(2):
        trainer.train(Progress(0), BatchRNG([update]))
    players, first = trainer.players, rollout.observations[0]
    merged, plain = (each.logits(first, each.fresh_memory())[0] for each in (players.merged(), players))
    assert all(torch.allclose(*pair, atol=1e-5) for pair in zip(merged, plain, strict=True))


@pytest.mark.parametrize("settings", GAME_LEARNERS, ids=str)
def test_hindsight_reaches_the_critic_but_never_the_actions(settings):
    lineage, generation, _, rollout = played(**settings)
    network, true = generation.pupil[0], lineage.learner.hindsight(rollout)
    # For the pointing learners, the kind in the first slot stands in for the target.
    other, task = true.flip(1), lineage.learner.task
    if true.ndim == 3:
        kinds = task.part(rollout.observations[:1], "landmark_kinds")[:, :, 0]
        other = torch.cat([kinds, true[..., task.features :]], -1)
    views = [network.assess(rollout.observations, hindsight) for hindsight in (true, other)]
    assert all(torch.equal(a.logits, b.logits) for a, b in zip(views[0].heads, views[1].heads, strict=True))
    assert torch.equal(views[0].values, views[1].values) != settings.get("central_critic", True)


@pytest.mark.parametrize(("self_play", "minibatches", "passes"), [(1.0, 1, 8), (0.5, 1, 8), (1.0, 2, 24)])
def test_a_critic_per_world_reads_each_once_and_gives_each_seat_its_value(self_play, minibatches, passes):
    game = {"scenario": "full_ref", "agents": 3, "self_play": self_play, "minibatches": minibatches}
    network = {"learner": "recurrent", "memory": "none", "critic_per_world": True}
    _, generation, trainer, rollout = played(**game, **network)
    pupil, read = generation.pupil[0], []
    pupil.critic.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0][0].shape[3]))
    batch, rows = trainer.credit(rollout, Progress(0))[0], trainer.players.stacks[0].rows
    worlds = rollout.observations[:-1].unflatten(1, (8, 3)).flatten(2)
    time = (torch.arange(len(worlds)) / len(worlds))[:, None, None].expand(-1, 8, 1)
    plain = pupil.value(pupil.critic.layers(torch.cat([worlds, time], -1))).flatten(1)
    assert torch.allclose(batch.values, plain[:, rows], atol=1e-5) and read == [passes]


def test_a_speaker_knows_neither_slots_nor_directions():
    lineage, generation, _, rollout = played()
    goal = lineage.scenario.game.columns["goal"]
    other = rollout.observations.flip(1).clone()
    other[..., goal] = rollout.observations[..., goal]
    first, second = (
        generation.pupil[0](observations)[0][1] for observations in (rollout.observations, other)
    )
    assert torch.equal(first.logits, second.logits)


@pytest.mark.parametrize("agents", [2, 3, 4])
def test_a_mover_is_credited_with_its_own_target_and_distance(agents):
    lineage, _, trainer, rollout = played(scenario="full_ref", agents=agents, discount=0.0)
    game, task = lineage.scenario.game, lineage.learner.task
    targets = lineage.learner.hindsight(rollout)[0, :, : task.features]
    assert np.array_equal(targets, game.kinds.features[draw_scenes(game, SEED, 8, 0).target_kinds.ravel()])

    slots = (task.part(rollout.observations[0], "landmark_kinds") == targets[:, None]).all(-1)
    distances = task.part(rollout.observations[1:], "landmark_offsets")[:, slots].norm(dim=-1)
    assert torch.allclose(value_targets(trainer, rollout), -distances, atol=1e-4)


def test_agents_that_finish_early_are_credited_for_their_own_steps_only():
    settings = {"discount": 1.0, "gae_lambda": 1.0, "reward_scale": 1.0}
    _, _, trainer, rollout = played(scenario="tests.toy_envs:Uneven", **settings)
    lengths = rollout.lengths.view(-1, 2)
    assert set(lengths[:, 0].tolist()) == {2} and set(lengths[:, 1].tolist()) == {4, 5}
    assert rollout.rewards[rollout.active].any() and not rollout.rewards[~rollout.active].any()

    still_to_come = rollout.rewards.flip(0).cumsum(0).flip(0)
    assert torch.allclose(
        value_targets(trainer, rollout)[rollout.active], still_to_come[rollout.active], atol=1e-5
    )
    batches = trainer.credit(rollout, Progress(0))
    assert torch.equal(trainer.players.join([batch.active for batch in batches]), rollout.active)


def test_an_agent_makes_only_its_own_choices_and_sees_nothing_of_the_next_episode():
    _, _, _, rollout = played(scenario="tests.toy_envs:Uneven", max_steps=3, worlds=32)
    brief, long = (torch.stack(rollout.actions, -1)[:, seat::2].flatten(0, 1).amax(0) for seat in (0, 1))
    assert (brief.tolist(), long.tolist()) == ([1, 0], [2, 1])
    assert not rollout.observations[3, 0::2, :-2].any()


def test_a_cut_episode_is_valued_from_its_own_last_observation():
    settings = {"scenario_args": {"delay": 9}, "max_steps": 2, "discount": 1.0, "self_play": 1.0}
    lineage, generation, trainer, rollout = played(scenario="tests.toy_envs:Recall", **settings)
    assert (rollout.observations[2, :, 2] == 1).all()  # no cue: not the next episode's start
    values = generation.pupil[0].assess(rollout.observations, lineage.learner.hindsight(rollout)).values
    assert torch.allclose(value_targets(trainer, rollout)[1], values[2], atol=1e-6)
