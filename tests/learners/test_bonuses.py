"""Exploration bonuses, against values worked by hand, and the heads of an agent that talks."""

import math
from types import SimpleNamespace

import pytest
import torch

from learners.bonuses.counts import EpisodicCount, distinct_cells, one_column, whole_view
from learners.bonuses.curiosity import RIDE, RND, StandardisedRND
from learners.bonuses.influence import Influence, influence
from learners.bonuses.settings import BonusSettings, SocialBonusSettings
from learners.core.layout import Layout
from learners.core.minibatches import ChunkBatch
from learners.core.ppo import ppo_loss
from learners.core.settings import PPOSettings
from learners.grid.settings import NetworkSettings
from learners.grid.talking import Talker
from learners.grid.task import GridTask

VIEW, CPU = Layout({"image": (1, 2, 1)}), torch.device("cpu")


def walk(*views, starts=(0,)):
    """A segment of one world, which shows these views in turn."""
    seen = torch.tensor(views).float()[:, None]
    steps = torch.arange(len(views) - 1)[:, None]
    return SimpleNamespace(
        observations=seen[:-1],
        outcomes=seen[1:],
        starts=torch.isin(steps, torch.tensor(starts, dtype=torch.long)),
        rewards=torch.zeros(steps.shape),
        actions=[steps % 2],
    )


def paid(bonus, segment):
    with torch.no_grad():
        return bonus.pay(segment)[:, 0].tolist()


class Identity(torch.nn.Module):
    def forward(self, observations):
        return observations


class Zero(torch.nn.Module):
    def forward(self, observations):
        return 0 * observations


def talker(speech="beside"):
    torch.manual_seed(0)
    return Talker(GridTask(Layout({"vector": (2,)}), 3, 0, 1, ()), NetworkSettings(), 2, 2, speech)


def test_a_new_word_pays_once_in_an_episode():
    bonus = EpisodicCount(one_column(0), *SocialBonusSettings().lang_bonus)
    assert paid(bonus, walk([0], [0], [3], [3], [4])) == pytest.approx([0, 0.147, 0, 0.147], abs=5e-4)
    assert paid(bonus, walk([4], [3], [0], [3], starts=[2])) == pytest.approx([0, 0, 0.147], abs=5e-4)


def test_cells_count_once_a_step_and_views_as_a_whole():
    views = [1, 1], [2, 2], [1, 2], [2, 2]
    assert paid(EpisodicCount(distinct_cells(VIEW), 6, 1), walk(*views)) == pytest.approx([6, 3 + 3, 2])
    assert paid(EpisodicCount(whole_view(VIEW), 6, 1), walk(*views)) == pytest.approx([6, 6, 3])
    one_cell = paid(EpisodicCount(distinct_cells(VIEW), *BonusSettings().cell_bonus), walk(*views))[0]
    assert one_cell == pytest.approx(0.030, abs=5e-4)


def test_rnd_pays_the_distance_to_the_target():
    bonus = RND(VIEW, BonusSettings(), CPU)
    bonus.predictor, bonus.target = Zero(), Identity()
    assert paid(bonus, walk([0, 0], [3, 4], [0, 1])) == pytest.approx([0.5, 0.1])


def test_standardised_rnd_pays_a_view_once_by_its_share_of_the_error():
    bonus = StandardisedRND(VIEW, BonusSettings(), CPU)
    bonus.predictor, bonus.target = Zero(), Identity()
    found = paid(bonus, walk([0, 0], [3, 4], [0, 2], [3, 4]))
    assert found == pytest.approx([0.002 * 5 / 4, 0.002 * 2 / 4, 0])


def test_standardised_rnd_tells_a_new_view_from_those_it_knows():
    torch.manual_seed(0)
    bonus, known = StandardisedRND(VIEW, BonusSettings(), CPU), [[1, 0], [2, 0], [1, 1], [2, 1]]
    for _ in range(100):
        paid(bonus, walk([0, 0], *known))
        bonus.learn(walk([0, 0], *known))
    *old, new = paid(bonus, walk([0, 0], *known, [5, 1]))
    assert new > 2 * max(old)


def test_ride_pays_the_change_over_the_root_of_the_visits():
    bonus = RIDE(VIEW, 2, BonusSettings(), CPU)
    bonus.embedding = Identity()
    assert paid(bonus, walk([0, 0], [3, 4], [0, 0], [0, 0])) == pytest.approx([0.5, 0.5 / math.sqrt(2), 0])


def test_rnd_tires_of_what_it_has_seen_and_ride_learns_the_moves():
    torch.manual_seed(0)
    settings, seen = (
        BonusSettings(curiosity_rate=3e-4, ride_loss_weights=(0, 10)),
        walk([255, 0], [200, 0], [255, 0]),
    )
    rnd, ride = RND(VIEW, settings, CPU), RIDE(VIEW, 2, settings, CPU)
    at_first, losses = paid(rnd, seen)[0], []
    for _ in range(100):
        rnd.learn(seen)
        losses.append(ride.learn(seen)["inverse_loss"])
    assert paid(rnd, seen)[0] < 0.6 * at_first and paid(rnd, walk([0, 0], [0, 255]))[0] > paid(rnd, seen)[0]
    assert losses[-1] < 0.7 * losses[0]


def test_influence_is_the_divergence_from_the_reply_to_any_action():
    replies = torch.tensor([[[0.9, 0.1], [0.1, 0.9]], [[0.3, 0.7], [0.3, 0.7]]]).log()
    found = influence(replies, torch.tensor([[0.25, 0.75]] * 2), torch.tensor([0, 1]))
    assert found.tolist() == pytest.approx(
        [0.9 * math.log(0.9 / 0.3) + 0.1 * math.log(0.1 / 0.7), 0], abs=1e-6
    )


@pytest.mark.parametrize("balance", [False, True])
def test_the_one_sentence_that_a_peer_answers_earns_most_while_it_is_seen(balance):
    policy, shape = talker(), (4, 64)
    layout = Layout({"vector": (2,), "peer_action": (1,), "peer_word": (1,), "sees_peer": (1,)})
    settings = SocialBonusSettings(influence_width=16, influence_rate=0.02, influence_balance=balance)
    bonus, actions = Influence(policy, layout, (2, 2), settings), [torch.randint(2, shape) for _ in range(4)]
    before, after, asked = torch.zeros(*shape, 5), torch.zeros(*shape, 5), torch.stack(actions[1:]).all(0)
    before[1:, :, 4], after[..., 3] = 1, asked
    segment = SimpleNamespace(
        observations=before,
        outcomes=after,
        actions=actions,
        starts=torch.ones(shape, dtype=torch.bool),
        memories=torch.zeros(5, 64, 0),
    )
    for _ in range(60):
        with torch.no_grad():
            earned = bonus.pay(segment)
        figures = bonus.learn(segment)
    assert figures["peer_word_f1"] == 1 and not earned[0].any()
    assert earned[1:][asked[1:]].min() > 2 * earned[1:][~asked[1:]].max()


@pytest.mark.parametrize("speech", ["beside", "instead", "never"])
def test_the_chances_of_every_action_are_those_of_the_heads(speech):
    policy, features = talker(speech), torch.randn(1, 64)
    heads, expected = policy.decide(features).heads, torch.zeros(len(policy.every_action))
    for parts in torch.cartesian_prod(*map(torch.arange, (3, 2, 2, 2)))[..., None]:
        chance = sum(head.log_prob(part) for head, part in zip(heads, parts, strict=True)).exp()
        expected[policy.place_of(list(parts))] += chance
    torch.testing.assert_close(policy.chances(features)[0], expected)
    assert (expected[1:5].sum() > 0) == (speech == "beside")  # the first move, with a sentence


@pytest.mark.parametrize("speaks", [0, 1])
def test_template_and_word_get_no_gradient_on_silent_steps(speaks):
    policy, zeros = talker(), torch.zeros(1, 8)
    observations, actions = torch.randn(1, 8, 2), [zeros.long() + each for each in (0, speaks, 1, 1)]
    heads = policy.afresh(observations).heads
    batch = ChunkBatch(
        active=zeros == 0,
        observations=observations,
        actions=actions,
        log_probs=[head.log_prob(action).detach() for head, action in zip(heads, actions, strict=True)],
        values=zeros,
        value_targets=zeros,
        advantages=[zeros + 1],
        memory=torch.zeros(1, 8, 0),
        starts=zeros == 0,
    )
    ppo_loss(policy, batch, PPOSettings(), [0.1] * 4)[0].backward()
    moved = [any(weight.grad.any() for weight in head.parameters()) for head in policy.voice]
    assert moved == [True, bool(speaks), bool(speaks)]
