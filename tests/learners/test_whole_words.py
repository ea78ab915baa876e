"""The quick ways of hearing and choosing give what the plain ones do."""

import numpy as np
import pytest
import torch

from learners.core.heads import RULED_OUT
from learners.core.randomness import seeded
from learners.core.stacking import stack
from learners.language.at_once import after_blank, hear, one_hot
from learners.language.choices import Choices
from learners.language.parts import Sizes
from learners.language.whole_words import AdditiveListener, MLPListener


@pytest.mark.parametrize("blanks", [False, True])
@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize(("vocabulary", "rows"), [(4, 5), (4, 40), (50, 5), (50, 200)])
@pytest.mark.parametrize("make", [AdditiveListener, lambda sizes: MLPListener(sizes, 8)])
def test_looking_symbols_up_equals_hearing_them_one_hot(make, vocabulary, rows, copies, blanks):
    with seeded(0):
        [listener] = stack([make(Sizes(6, vocabulary, 3)) for _ in range(copies)])
        for weight in listener.parameters():
            weight.data.normal_(0, 0.3)
        symbols = torch.randint(-blanks, vocabulary, (copies, 3, rows))
        symbols[0, 0, 0] = -blanks
        pull = torch.randn(copies, 1, 6, rows)
    found = listener.look_up(symbols), listener.at_end(after_blank(one_hot(symbols, vocabulary)), None)
    torch.testing.assert_close(*found)
    gradients = (torch.autograd.grad(each, list(listener.parameters()), pull) for each in found)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("length", "vocabulary"), [(2, 3), (3, 9), (39, 2), (40, 2)])
def test_hearing_equal_words_once_changes_no_output_or_gradient(length, vocabulary):
    with seeded(0):
        [listener] = stack([MLPListener(Sizes(6, vocabulary, length), 8) for _ in range(2)])
        symbols, pull = torch.randint(-1, vocabulary, (2, length, 30)), torch.randn(2, 1, 6, 30)
    symbols[1] = symbols[1, :, :3].repeat(1, 10)  # so that one copy has fewer words than the other
    found = hear(listener, symbols, None, vocabulary), listener.look_up(symbols)
    torch.testing.assert_close(*found)
    torch.testing.assert_close(
        *(torch.autograd.grad(each, list(listener.parameters()), pull) for each in found)
    )


@pytest.mark.parametrize("size", [3, 300])
def test_choices_are_sampled_as_often_as_their_probabilities_say(size):
    with seeded(0):
        logits, draws = 3 * torch.randn(2, 2, size, 2), torch.rand(2, 2, 40_000)
    chosen = torch.from_numpy(Choices(logits, draws).chosen).view(2, 2, -1, 2)
    shares = torch.nn.functional.one_hot(chosen, size).float().mean(2).mT
    torch.testing.assert_close(shares, logits.softmax(2), atol=0.015, rtol=0)


@pytest.mark.parametrize("as_a_tree", [False, True])
def test_rows_that_share_a_column_have_its_logits_entropy_and_probabilities(as_a_tree):
    random = np.random.default_rng(0)
    table = torch.tensor(random.normal(size=(2, 1 if as_a_tree else 3, 5, 4)))
    place = random.integers(4, size=(1, 3, 8)) if as_a_tree else np.tile(np.arange(4), (1, 3, 2))
    choices = Choices(table, random.integers(5, size=(2, 3, 8)), place if as_a_tree else None)
    logits = torch.stack([table[:, step % table.shape[1], :, place[0, step]] for step in range(3)], 1)
    plain = torch.distributions.Categorical(logits=logits.mT)
    torch.testing.assert_close(choices.logits, logits)
    torch.testing.assert_close(choices.entropy, plain.entropy())
    torch.testing.assert_close(
        choices.log_probs(choices.chosen), plain.log_prob(torch.tensor(choices.chosen))
    )


def test_the_barrier_lifts_a_choice_that_the_entropy_has_given_up_and_leaves_out_those_ruled_out():
    logits = torch.tensor([30.0, 0.0, 0.0, RULED_OUT]).view(1, 1, 4, 1).requires_grad_()
    choices = Choices(logits, np.zeros((1, 1, 2), int))
    assert choices.barrier.tolist() == [[[-20, -20]]]
    entropy, barrier = (
        torch.autograd.grad(each.mean(), logits, retain_graph=True)[0].flatten()
        for each in (choices.entropy, choices.barrier)
    )
    assert entropy.abs().max() < 1e-6 and barrier.tolist() == pytest.approx([-2 / 3, 1 / 3, 1 / 3, 0])
