"""The default one-shot game as the script that a researcher would write: REINFORCE in plain torch.

The networks, the episodes of an update and the loss are as ours. It checks, logs and stores nothing.
"""

import time

import torch
from torch import Tensor

ATTRIBUTES, VALUES, VOCABULARY, LENGTH, WIDTH = 2, 5, 40, 2, 64
SCENES, REPEATS = 64, 8
_RATE, _ENTROPY = 0.01, 0.1
_WARM_UP = 20
_ONE_HOT = torch.eye(VALUES)


def training_rate(updates: int) -> tuple[float, float]:
    """Episodes per second of CPU time, and the last update's mean reward."""
    features, symbols = ATTRIBUTES * VALUES, LENGTH * VOCABULARY
    shapes = (features, WIDTH), (WIDTH, symbols), (symbols, WIDTH), (WIDTH, WIDTH), (WIDTH, features)
    weights = [(0.1 * torch.randn(shape)).requires_grad_() for shape in shapes]
    optimiser = torch.optim.Adam(weights, _RATE, fused=True)
    for update in range(_WARM_UP + updates):
        if update == _WARM_UP:
            started = time.process_time()
        loss, rewards = _play(*weights)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return updates * SCENES * REPEATS / (time.process_time() - started), rewards.mean().item()


def _play(see: Tensor, say: Tensor, embed: Tensor, hear: Tensor, answer: Tensor) -> tuple[Tensor, Tensor]:
    meanings = torch.randint(VALUES, (SCENES, ATTRIBUTES))
    seen = _ONE_HOT[meanings].view(SCENES, -1)
    speech = ((seen @ see).tanh() @ say).view(SCENES, LENGTH, VOCABULARY).log_softmax(2)
    words, speech_entropy = _sample(speech, LENGTH)
    heard = torch.zeros(*words.shape[:3], VOCABULARY).scatter_(3, words, 1.0).flatten(2)
    beliefs = ((heard @ (embed @ hear)).tanh() @ answer).unflatten(2, (ATTRIBUTES, VALUES)).log_softmax(3)
    answers, answer_entropy = _sample(beliefs, ATTRIBUTES)
    rewards = (answers[..., 0] == meanings).float().mean(2)
    advantages = rewards - rewards.mean(0)
    log_probs = (heard * speech.view(SCENES, -1)).sum(2) + beliefs.gather(3, answers).sum((2, 3))
    objective = (advantages / (advantages.std() + 1e-6) * log_probs).mean()
    entropy = torch.add(speech_entropy, answer_entropy, alpha=1 / REPEATS)
    return torch.add(objective, entropy, alpha=_ENTROPY / SCENES).neg(), rewards


def _sample(log_probs: Tensor, parts: int) -> tuple[Tensor, Tensor]:
    """Choices [repeats, scenes, parts, 1], and the sum of the entropies. torch.multinomial is slower."""
    shares = log_probs.exp()
    is_past = torch.rand(REPEATS, SCENES, parts, 1) > shares.detach().cumsum(-1)
    return is_past.sum(3, keepdim=True, dtype=torch.uint8).clamp(max=shares.shape[-1] - 1).long(), -(
        shares * log_probs
    ).sum()
