"""A user's channel, losses and reward, given words, and networks with noise, in games played step by step."""

import gc
import json
import weakref

import numpy as np
import pytest
import torch
from torch import nn

import experiment
from analysis.core.errors import InputError
from experiment.iterated import train
from experiment.iterated.lineage import Lineage
from experiment.iterated.resolve import resolve
from experiment.iterated.scenario import Draw, Training
from learners.core.imitation import study
from learners.core.objective import Objective, message_entropy
from learners.core.randomness import BatchRNG
from learners.core.rollout import collect
from learners.core.schedules import Progress
from scenarios.referential.block import Block
from tests import toy_learners

HERE = __name__
WALK = {
    "attributes": (2,),
    "landmarks": 2,
    "vocabulary": 4,
    "speech_window": 2,
    "speech_cost": 0,
    "steps": 12,
}
LEWIS = {"scenario": "tests.toy_talk:Lewis", "scenario_args": {"values": (2,), "word": (3,)}}
DIALOGUE = {"scenario": "tests.toy_talk:Dialogue"}
SIGNALLING = {"scenario": "signalling", "learner": "recurrent", "attributes": (2, 2), "variable_length": True}
SIGNALLING |= {"vocabulary": 3}
QUICK = {"generations": 1, "evaluation_episodes": 200, "measure_episodes": 20, "report": False}
# Each has two meanings, so chance is 1/2.
LEARNABLE = [WALK | {"worlds": 128, "first_updates": 60}, LEWIS | {"worlds": 32, "first_updates": 30}]
SHORT = {
    "first_updates": 3,
    "later_updates": 2,
    "worlds": 8,
    "evaluation_episodes": 20,
    "measure_episodes": 10,
}
SHORT |= {"generations": 2, "language_imitation": 2, "moving_imitation": 2, "report": False}


def unchanged(symbols, generator):
    return symbols


def erased(symbols, generator):
    return 0 * symbols


def half_erased(symbols, generator):
    return symbols * (torch.rand(*symbols.shape[:2], 1, generator=generator) < 0.5)


def enciphered(symbols, generator):
    return symbols.roll(1, 2)


def only_first(symbols, generator, step):
    return symbols * (step == 0)


def backwards(symbols, generator):
    return symbols.flip(1)


def no_loss(interaction):
    return None


def zero_loss(interaction):
    return 0 * interaction.logits.sum()


def say_one(interaction):
    return None if interaction.progress < 0.2 else -10 * interaction.logits.log_softmax(-1)[..., 1].mean()


def answer_wrongly(interaction):
    return 10 * nn.functional.cross_entropy(
        interaction.answer_logits[:, 0], 1 - interaction.right_answers[:, 0]
    )


def say_the_kind(interaction):
    return 10 * nn.functional.cross_entropy(interaction.logits[:, 0], interaction.kinds)


def jittered(interaction):
    return (torch.randn_like(interaction.logits) * interaction.logits).mean()


def same_reward(interaction):
    return interaction.reward


def no_reward(interaction):
    return torch.zeros(len(interaction))


def for_saying_one(interaction):
    return 5 * (interaction.sent == 1).sum(1).float()


class Dropping(nn.Module):
    """A speaker with dropout, and a loss that shrinks a weight which nothing else reaches."""

    def __init__(self, features, vocabulary, length):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(features, 32), nn.Dropout(0.3), nn.Linear(32, vocabulary))
        nn.init.normal_(self.layers[0].weight)
        self.spare = nn.Parameter(torch.ones(()))

    def forward(self, meanings, previous, state):
        return self.layers(meanings.expand(len(previous), -1, -1)), None, self.spare.square()


class Comparing(nn.Module):
    """A listener that encodes the candidates."""

    def __init__(self, features, vocabulary, length):
        super().__init__()
        self.symbols, self.things = nn.Linear(vocabulary, 16, bias=False), nn.Linear(features, 16)

    def forward(self, heard, state, candidates):
        sums = self.symbols(heard).cumsum(0) + (0 if state is None else state)
        return 5 * torch.einsum("srw,rcw->src", sums, self.things(candidates)), sums[-1]


class DroppingLearner(toy_learners.Sized):
    def make_policy(self):
        policy = super().make_policy()
        policy.actor.insert(2, nn.Dropout(0.5))
        return policy


def named(**parts):
    return {
        role: [f"{HERE}:{each.__name__}" for each in part] if role == "losses" else f"{HERE}:{part.__name__}"
        for role, part in parts.items()
    }


def last_record(run):
    return json.loads((run / "summary.json").read_text())["generations"][-1]


def logged(run, name):
    rows = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return [row.get(name) for row in rows if "charts/update" in row]


def symbols_used(run):
    words = json.loads(next(run.glob("transcripts/*.words.json")).read_text())["words"]
    return {symbol for word in words for symbol in word}


def weights(agents):
    return torch.cat([weight.detach().flatten() for agent in agents for weight in agent.parameters()])


def training(lineage, runs, seating=None, rate=1.0, **objective):
    """A trainer of these `runs`' agents."""
    seating = lineage.scenario.seats.alone(64) if seating is None else seating
    rates = [rate] * sum(map(len, runs[0]))
    plan = Training(runs, [None] * len(runs), seating, rates, objective=Objective(**objective))
    return lineage.scenario.trainer(lineage.learner, plan)


def seen_by_a_loss(settings, with_teacher=False):
    """The lineage, and the interactions that a loss gets in one update of a pupil and its teacher."""
    lineage, seen = Lineage(resolve(settings)), []
    agents = [lineage.new_pupil(2), lineage.new_pupil(1)]
    teachers = [[*lineage.new_pupil(2), *lineage.new_pupil(1)]] if with_teacher else ()

    def keep(interaction):
        seen.append(interaction)

    objective = {"losses": [keep], "generation": 2, "teachers": teachers}
    with training(lineage, [agents], lineage.scenario.seats.paired(32), **objective) as trainer:
        trainer.train(Progress(0.25), BatchRNG([3]))
    return lineage, seen


@pytest.mark.parametrize(
    "game",
    [
        {"steps": 6},
        {"steps": 6, "feedback": "target", "learner": "gru", "population": 3},
        {"steps": 6, "learner": "recurrent", "scenario": "full_ref", "agents": 3, "vector": "pettingzoo"},
        DIALOGUE | {"channel_noise": 0.2},
        SIGNALLING | {"speech_cost": 0.1},
    ],
    ids=str,
)
def test_parts_that_do_nothing_change_nothing(game, tmp_path, generations):
    parts = named(channel=unchanged, losses=[no_loss, zero_loss])
    parts |= {} if "feedback" in game else named(reward=same_reward)
    runs = [train(out=tmp_path / str(n), **SHORT, **game, **own) for n, own in enumerate([{}, parts])]
    assert generations(runs[0]) == generations(runs[1])
    assert torch.equal(*(weights([experiment.load_agent(run, allow_import=True).networks]) for run in runs))


@pytest.mark.parametrize("game", LEARNABLE, ids=["walking", "outside"])
def test_a_cipher_is_learnt_and_erasure_kills_the_language(game, tmp_path):
    coded, lost = (
        last_record(train(out=tmp_path / each.__name__, **QUICK, **game, **named(channel=each)))
        for each in (enciphered, erased)
    )
    assert coded["seen"]["success"] > 0.85 and coded["seen"]["decoded"] == 1
    assert lost["seen"]["success"] == lost["seen"]["baseline"] < 0.65
    assert lost["causal_influence"] == pytest.approx(0, abs=1e-9) and coded["causal_influence"] > 0.01


@pytest.mark.parametrize("game", LEARNABLE, ids=["walking", "outside"])
def test_a_loss_moves_the_speaker_or_the_listener(game, tmp_path):
    run = train(out=tmp_path / "speaker", **QUICK, **game, **named(losses=[say_one]))
    values = logged(run, "losses/say_one")
    assert symbols_used(run) == {1} and values[0] is None and values[-1] < next(filter(None, values)) / 10
    parts = named(losses=[say_the_kind, answer_wrongly], reward=no_reward)
    assert last_record(train(out=tmp_path / "listener", **QUICK, **game, **parts))["seen"]["decoded"] == 0


@pytest.mark.parametrize("game", LEARNABLE, ids=["walking", "outside"])
def test_a_reward_replaces_the_games_in_training_but_not_in_the_logs(game, tmp_path):
    game = game | ({"signalling_bias": 0} if "scenario" in game else {})  # which would keep two words apart
    run = train(out=tmp_path / "one", **QUICK, **game, **named(reward=for_saying_one))
    assert symbols_used(run) == {1} and max(logged(run, "charts/episodic_return")) <= 1
    run = train(out=tmp_path / "none", **QUICK, **game, **named(reward=no_reward))
    assert last_record(run)["seen"]["success"] < 0.7


@pytest.mark.parametrize(
    "game", [{"steps": 5}, {"scenario": "full_ref", "agents": 3}, DIALOGUE, SIGNALLING], ids=str
)
def test_under_a_reward_of_zeros_only_the_cost_of_speech_is_left(game):
    cost = 0 if game is DIALOGUE else 0.25
    lineage = Lineage(resolve(game | ({"speech_cost": cost} if cost else {})))
    lengths, paid, credit = [], [], lineage.learner.credit

    def nothing(interaction):
        lengths.append(interaction.length.sum().item())
        return no_reward(interaction)

    lineage.learner.credit = lambda rollout, *rest: paid.append(rollout.rewards) or credit(rollout, *rest)
    with training(lineage, [[lineage.new_pupil(1)]], reward=nothing) as trainer:
        trainer.train(Progress(0), BatchRNG([0]))
    payers = 2 if game is SIGNALLING else 1  # there, both are charged in full
    assert sum(lengths) > 0 and paid[0].max() < 1e-5
    assert paid[0].sum().item() == pytest.approx(-cost * payers * sum(lengths), abs=1e-2)


@pytest.mark.parametrize(
    ("game", "length", "answers"),
    [
        (WALK, 2, (1, 2)),
        (WALK | {"learner": "recurrent"}, 2, None),
        ({"scenario": "full_ref", "agents": 3, "learner": "lstm", "speech_window": 3}, 3, (1, 4)),
        ({"scenario": "tests.toy_talk:Lewis", "scenario_args": {"word": (3, 5)}}, 2, (2, 4)),
        (DIALOGUE, 2, (1, 4)),
    ],
    ids=str,
)
def test_an_interaction_has_every_field(game, length, answers):
    lineage, seen = seen_by_a_loss(game | named(channel=unchanged), with_teacher=True)
    first, count = seen[0], len(seen[0])
    assert first.logits.shape == (count, length, lineage.talk.vocabulary) and first.logits.requires_grad
    assert torch.allclose(first.teacher_logits, first.logits, atol=1e-4)  # whose weights were the same
    assert torch.allclose(
        first.entropy, torch.distributions.Categorical(logits=first.logits).entropy(), atol=1e-5
    )
    assert first.logits.softmax(-1).gather(2, first.sent[..., None]).min() > 0
    assert first.spoken.all() and torch.equal(first.heard, first.sent)
    assert first.meanings.tolist() == lineage.talk.kinds.values[first.kinds].tolist()
    assert (first.generation, first.progress) == (2, 0.25)
    assert first.reward.shape == first.success.shape == first.length.shape == (count,)
    assert first.answer_logits is None if answers is None else first.answer_logits.shape == (count, *answers)
    assert torch.equal((first.answers == first.right_answers).all(1), first.success.bool())
    assert seen_by_a_loss(game)[1][0].teacher_logits is None


def test_a_word_that_has_ended_is_no_longer_spoken():
    first = seen_by_a_loss(SIGNALLING)[1][0]
    has_ended = nn.functional.pad((first.sent == 0).cumsum(1)[:, :-1], (1, 0)) > 0
    assert has_ended.any() and torch.equal(first.spoken, ~has_ended)


def test_an_erased_symbol_is_unheard_or_silence_or_random_and_never_masked():
    walking, silent, random = (
        seen_by_a_loss(game | named(channel=only_first))[1][0] for game in (WALK, SIGNALLING, DIALOGUE)
    )
    assert all(torch.equal(each.heard[:, 0], each.sent[:, 0]) for each in (walking, silent, random))
    assert (walking.heard[:, 1] == -1).all() and (silent.heard[:, 1] == 0).all() and silent.sent[:, 1].any()
    assert set(random.heard[:, 1].tolist()) == {0, 1} and (random.heard != random.sent).any()


def first_gradient(settings, on_heads=False, **objective):
    """Of all weights. If `on_heads`, PPO's own bonus on the heads of symbols replaces that on messages."""
    lineage = Lineage(resolve(settings | {"epochs": 1, "minibatches": 1}))
    learner, pupil, found = lineage.learner, lineage.new_pupil(1), []
    if on_heads:
        weights = learner.entropy_weights(Progress(0))
        for head in learner.task.symbols:
            weights[head] = settings["symbol_entropy"]
        learner.entropy_weights, learner.message_entropy_weight = lambda _: weights, lambda _: 0.0
    with training(lineage, [[pupil]], **objective) as trainer:
        for stack in trainer.players.stacks:
            for weight in stack.network.parameters():
                weight.register_hook(lambda gradient: found.append(gradient.flatten().sort().values))
        trainer.train(Progress(0), BatchRNG([0]))
    return torch.cat(found).sort().values


def test_a_user_who_copies_our_entropy_bonus_gets_its_gradient():
    def bonus(interaction):
        return -0.5 * message_entropy(interaction).mean() / WALK["speech_window"]

    ours, without = first_gradient(WALK | {"symbol_entropy": 0.5}), WALK | {"symbol_entropy": 0.0}
    assert torch.allclose(first_gradient(without, losses=[bonus]), ours, atol=1e-5)
    assert not torch.allclose(first_gradient(without), ours, atol=1e-3)


@pytest.mark.parametrize(
    "game", [WALK, WALK | {"learner": "recurrent"}, LEWIS, DIALOGUE, SIGNALLING], ids=str
)
def test_the_bonus_on_messages_is_ppos_on_their_symbols(game):
    game = game | {"symbol_entropy": 300.0}  # untrained networks are near the top of the entropy
    assert torch.allclose(first_gradient(game), first_gradient(game, on_heads=True), atol=1e-4)
    assert not torch.allclose(first_gradient(game), first_gradient(game | {"symbol_entropy": 0}), atol=1e-3)


@pytest.mark.parametrize(
    "game",
    [
        {"vocabulary": 3},
        {"scenario": "full_ref", "agents": 3, "speech_window": 3},
        {"scenario": "complex_ref", "vector": "pettingzoo"},
        {"continuous_actions": True},
    ],
    ids=str,
)
def test_our_noise_and_cost_of_length_give_the_episodes_of_the_pettingzoo_game(game):
    lineage = Lineage(resolve(game | {"steps": 5, "channel_noise": 0.4, "speech_cost": 0.25}))
    scenario, seeds = lineage.scenario, [7] if "vector" in game else [7, 90]
    players = scenario.seats.players([[lineage.new_pupil(seed)] for seed in seeds], scenario.seats.alone(6))
    wire = scenario.wire(scenario.vectorise([None] * len(seeds), 6))
    free = collect(wire, players, seeds, BatchRNG(seeds))
    expected = collect(Block([scenario.game] * len(seeds), 6), players, seeds, BatchRNG(seeds))
    assert torch.equal(free.observations, expected.observations)
    assert torch.allclose(wire.charged(free).rewards, expected.rewards, atol=1e-6)
    assert not torch.allclose(free.rewards, expected.rewards, atol=0.01)
    assert (wire.interaction().heard != wire.sent).any()


def test_a_walking_games_own_rules_see_its_noise_and_its_cost():
    scenario = Lineage(resolve({"channel_noise": 0.4, "speech_cost": 0.25})).scenario
    game = scenario.vectorise([None], 1).worlds.game
    assert (game.channel_noise, game.speech_cost) == (0.4, 0.25)


@pytest.mark.parametrize("channel", [unchanged, only_first])
def test_a_sender_under_a_whole_policy_pays_for_what_it_sent_or_was_dictated(channel):
    scenario = (
        lineage := Lineage(resolve(SIGNALLING | {"speech_cost": 0.25} | named(channel=channel)))
    ).scenario
    players = scenario.seats.players([[lineage.new_pupil(1)]], scenario.seats.alone(16))
    wire = scenario.wire(scenario.vectorise([None], 16), [{0: (1, 2), 1: ()}])
    paid = (free := collect(wire, players, [0], BatchRNG([0]))).returns - wire.charged(free).returns
    lengths = {0: 2, 1: 0}
    kinds, sent = wire.kinds[::2].tolist(), (wire.sent[::2] > 0).sum(1).tolist()
    expected = [0.25 * lengths.get(kind, own) for kind, own in zip(kinds, sent, strict=True)]
    assert set(kinds) == {0, 1, 2, 3} and free.rewards.min() >= 0
    assert paid[::2].tolist() == paid[1::2].tolist() == pytest.approx(expected)


def test_an_update_frees_its_episodes_without_the_garbage_collector():
    lineage, kept = Lineage(resolve(WALK)), []
    hindsight = lineage.learner.hindsight
    lineage.learner.hindsight = lambda rollout: kept.append(weakref.ref(rollout)) or hindsight(rollout)
    with training(lineage, [[lineage.new_pupil(1)]]) as trainer:
        gc.collect()
        trainer.train(Progress(0), BatchRNG([0]))
        assert [each() for each in kept] == [None]


def test_a_clip_shows_the_symbols_that_were_sent_before_any_noise():
    def second_frame(noise):
        lineage = Lineage(resolve({"steps": 3, "vocabulary": 9, "channel_noise": noise}))
        scenario = lineage.scenario
        return list(scenario.frames([lineage.new_pupil(1)], scenario.seats.alone(1), Draw(), range(1)))[1]

    assert np.array_equal(second_frame(0.0), second_frame(1.0))


def test_the_gradient_is_that_of_each_speakers_mean_loss_however_the_rows_are_divided():
    def gradient(minibatches, seating):
        lineage, found = Lineage(resolve(WALK | {"epochs": 1, "minibatches": minibatches})), []

        def total(interaction):
            if interaction.logits.requires_grad:
                interaction.logits.register_hook(lambda each: found.append(each.sum(0)[0, 0]))
            return interaction.logits[:, 0, 0].mean()

        agents = [lineage.new_pupil(1), lineage.new_pupil(2)]
        with training(lineage, [agents], seating(lineage.scenario), losses=[total]) as trainer:
            trainer.train(Progress(0), BatchRNG([0]))
        return [each.item() for each in found]

    assert gradient(1, lambda scenario: scenario.seats.alone(16)) == pytest.approx([1])
    # The pupil says 24 messages and hears the teacher's 8. The teacher hears 8 of the pupil's.
    assert gradient(1, lambda scenario: scenario.seats.paired(16, 0.5)) == pytest.approx([1, 1, 8 / 24, 1])
    # Half of the rows speak or hear from half to all of the messages.
    assert all(1 <= each <= 2 for each in gradient(2, lambda scenario: scenario.seats.alone(16)))


@pytest.mark.parametrize("network", [{}, named(speaker=Dropping), named(learner=DroppingLearner)], ids=str)
def test_a_run_in_a_batch_draws_what_it_would_alone(network):
    lineage = Lineage(resolve(WALK | network | named(channel=half_erased)))

    def trained(seeds):
        runs = [[lineage.new_pupil(seed)] for seed in seeds]
        with training(lineage, runs, losses=[jittered], reward=for_saying_one) as trainer:
            update = trainer.train(Progress(0), BatchRNG(seeds))
        assert not any(network.training for network in runs[-1][0])
        return weights(runs[-1]), update.losses[-1]["jittered"]

    before = torch.get_rng_state()
    together, alone = trained([1, 2]), trained([2])
    assert torch.allclose(together[0], alone[0], atol=1e-4) and together[1] == pytest.approx(
        alone[1], abs=1e-5
    )
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("game", [{"steps": 6}, LEWIS], ids=["walking", "outside"])
def test_workers_change_nothing(game, tmp_path, generations):
    settings = SHORT | game | named(channel=half_erased, losses=[say_one], reward=for_saying_one)
    here, there = (generations(train(out=tmp_path / str(n), workers=n, **settings)) for n in (0, 2))
    assert here == there


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (named(channel=backwards), "needs whole messages"),
        (DIALOGUE | named(channel=backwards), "needs whole messages"),
        ({"continuous_actions": True, **named(channel=erased)}, "discrete symbols"),
        ({"scenario": "tests.toy_talk:Hummed", **named(losses=[say_one])}, "discrete symbols"),
        ({"scenario": "tests.toy_envs:Uneven", **named(reward=no_reward)}, "game that talks"),
    ],
    ids=str,
)
def test_a_part_that_cannot_work_is_refused_before_a_folder_is_made(settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        train(out=tmp_path / "run", **settings)
    assert not list(tmp_path.iterdir())


def test_a_message_of_one_step_is_handed_over_whole():
    first = seen_by_a_loss({"scenario": "tests.toy_talk:Lewis", **named(channel=backwards)})[1][0]
    assert torch.equal(first.heard, first.sent.flip(1))


def taught(settings, lexicons, steps=150):
    """The lineage, and a pupil for each lexicon that has studied it."""
    lineage = Lineage(resolve(settings))
    scenario, runs = lineage.scenario, [[lineage.new_pupil(n + 1)] for n in range(len(lexicons))]
    pupils, heads = (
        scenario.seats.players(runs, scenario.seats.alone(64)),
        range(len(scenario.task.actions.sizes)),
    )
    is_language = [head in scenario.task.symbols + scenario.task.answers for head in heads]
    with training(lineage, [[lineage.new_pupil(9)] for _ in runs], rate=0.0) as trainer:
        lessons = trainer.lessons(pupils, range(len(runs)), [0.05] * len(heads), lexicons)
    for network, lesson in lessons:
        study(network, [lesson], [steps + 5 * (not each) for each in is_language], 0.02)
    return lineage, [agent for (agent,) in runs]


@pytest.mark.parametrize(
    "game",
    [
        {"vocabulary": 3, "speech_window": 2, "attributes": (2, 2), "learner": "mlp"},
        {"vocabulary": 3, "speech_window": 2, "attributes": (2, 2), "learner": "gru", "steps": 6},
        {"scenario": "tests.toy_talk:Lewis", "scenario_args": {"values": (2, 2), "word": (3, 3)}},
    ],
    ids=str,
)
def test_given_words_are_said_and_understood(game):
    words = [(2, 1), (1, 1), (1, 2), (2, 2)]
    lexicons = [dict(enumerate(words)), dict(enumerate(words[::-1]))][: 1 if "scenario" in game else 2]
    lineage, pupils = taught(game, lexicons, steps=60)
    for pupil, lexicon in zip(pupils, lexicons, strict=True):
        assert lineage.scenario.speak(pupil, range(4)) == list(lexicon.values())
        assert lineage.scenario.decode(pupil, list(lexicon.values())).tolist() == [0, 1, 2, 3]


def test_given_words_teach_no_moves_and_end_in_silence():
    lineage, (pupil,) = taught(WALK, [{0: (3,), 1: (1, 2)}], steps=40)
    assert lineage.scenario.speak(pupil, [0, 1]) == [(3, 0), (1, 2)]
    assert torch.equal(weights([pupil[0].mover]), weights([lineage.new_pupil(1)[0].mover]))


@pytest.mark.parametrize(
    ("game", "word", "cause"),
    [(WALK, (1, 1, 1), "at most 2"), (WALK, (4,), "from 0 to 3"), (LEWIS, (), "exactly 1")],
    ids=str,
)
def test_a_word_that_does_not_fit_is_named(game, word, cause):
    with pytest.raises(InputError, match=cause):
        Lineage(resolve(game)).scenario.check_words({0: word})


@pytest.mark.parametrize("network", [named(speaker=Dropping), named(learner=DroppingLearner)], ids=str)
def test_with_dropout_the_ratio_starts_from_one_and_scores_are_not_random(network):
    lineage = Lineage(resolve(WALK | network | {"epochs": 2, "minibatches": 2}))
    agent, scenario = lineage.new_pupil(1), lineage.scenario
    dropped = []
    (dropout,) = (each for each in agent.modules() if isinstance(each, nn.Dropout))
    dropout.register_forward_hook(lambda _, inputs, output: dropped.append(bool((output == 0).any())))
    with training(lineage, [[agent]], rate=1e-9) as trainer:
        (losses,) = trainer.train(Progress(0), BatchRNG([0])).losses
    assert all(dropped) and losses["approx_kl"] < 1e-7 and losses["clipfrac"] == 0
    dropped.clear()
    scenario.play([agent], scenario.seats.alone(20), Draw())
    assert dropped and not any(dropped)


def test_a_speaker_with_dropout_and_a_listener_that_sees_the_candidates_find_a_language(tmp_path):
    parts = named(speaker=Dropping, listener=Comparing)
    run = train(
        out=tmp_path, **QUICK | WALK | parts | {"generations": 2, "first_updates": 120, "later_updates": 20}
    )
    assert last_record(run)["seen"]["success"] > 0.85 and last_record(run)["seen"]["decoded"] == 1
    own_losses = logged(run, "losses/speaker_loss")
    assert own_losses[0] > 0.9 > own_losses[119] and own_losses[120] < 0.95  # imitation has it too


def test_a_persons_word_passes_through_the_channel():
    def paths(**channel):
        lineage = Lineage(resolve(WALK | channel))
        agent = lineage.new_pupil(1)
        nn.init.normal_(agent[0].listener.meanings, generator=torch.Generator().manual_seed(0))
        guiding = lineage.scenario.guiding(agent, ["1", "2"], Draw())
        return [
            len({guiding.guide(word, seed).map for word in ("11", "23", "32", "13")}) for seed in range(3)
        ]

    assert max(paths()) > 1 and max(paths(**named(channel=erased))) == 1


def test_each_member_of_a_population_is_a_speaker_with_its_own_teacher():
    lineage, gaps = Lineage(resolve(WALK | {"epochs": 1})), []
    members, teachers = ([lineage.new_pupil(seed) for seed in (1, 2, 3)] for _ in range(2))

    def gap(interaction):
        gaps.append(
            (len(interaction), torch.allclose(interaction.logits, interaction.teacher_logits, atol=1e-5))
        )

    seating = torch.tensor([[0, 1], [1, 2], [2, 0]]).repeat(4, 1)
    objective = Objective([gap], teachers=[[network for agent in teachers for network in agent]])
    plan = Training([members], [None], seating, [1.0] * 3, objective=objective, as_one=True)
    with lineage.scenario.trainer(lineage.learner, plan) as trainer:
        trainer.train(Progress(0), BatchRNG([0]))
    assert gaps == [(8, True)] * 3


def half_erased_globally(symbols, generator):
    return symbols * (torch.rand_like(symbols[..., :1]) < 0.5)


def paid_by_lot(interaction):
    return np.random.random(len(interaction))


@pytest.mark.parametrize("game", [WALK, LEWIS], ids=["walking", "outside"])
def test_parts_that_draw_from_the_global_generators_repeat(game, tmp_path, generations):
    own, other = (
        train(**game | SHORT, channel=channel, reward=paid_by_lot, out=tmp_path / channel.__name__)
        for channel in (half_erased, half_erased_globally)
    )
    assert generations(own) == generations(other)
