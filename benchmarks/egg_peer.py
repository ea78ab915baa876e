"""The experiment of `benchmarks.egg`, and EGG's side of it."""

import itertools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

GAMES = {"reconstruct": "reco", "discriminate": "discri"}  # our names, and EGG's
ATTRIBUTES, VALUES, CANDIDATES, VOCABULARY, LENGTH, WIDTH = 3, 4, 5, 10, 3, 64
BATCH, UPDATES, RATE, EPISODES = 128, 1000, 0.003, 1000
MEANINGS = np.array(list(itertools.product(range(VALUES), repeat=ATTRIBUTES)))
_EPOCH = 100  # updates


def train(game: str, seed: int, batch_baseline: bool) -> dict[str, Any]:
    """EGG's own accuracy on fresh episodes, and its sender's greedy word for each meaning.

    With a `batch_baseline`, it has EGG's own `BuiltInBaseline`, the mean of the batch's other episodes.
    """
    from egg.core import Trainer
    from egg.core.baselines import BuiltInBaseline
    from egg.zoo.basic_games import play

    torch.set_num_threads(1)
    trainers, original = [], Trainer.train

    def remembered(trainer: Any, n_epochs: int) -> None:
        trainers.append(trainer)
        if batch_baseline:
            trainer.game.mechanics.baselines.default_factory = BuiltInBaseline
        original(trainer, n_epochs)

    Trainer.train = remembered
    with tempfile.TemporaryDirectory() as scratch:
        rng = np.random.default_rng(seed)
        options = {
            "train_data": _write_episodes(Path(scratch, "train"), game, _EPOCH * BATCH, rng),
            "validation_data": _write_episodes(Path(scratch, "test"), game, EPISODES, rng),
            **dict.fromkeys(("sender_cell", "receiver_cell"), "gru"),
            **dict.fromkeys(("sender_hidden", "receiver_hidden"), WIDTH),
            "game_type": GAMES[game],
            "n_attributes": ATTRIBUTES,
            "n_values": VALUES,
            "vocab_size": VOCABULARY,
            "max_len": LENGTH,
            "batch_size": BATCH,
            "lr": RATE,
            "n_epochs": UPDATES // _EPOCH,
            "validation_freq": 0,
            "random_seed": seed,
        }
        play.main(["--no_cuda", *(f"--{name}={value}" for name, value in options.items())])
    accuracy = trainers[0].eval()[1].aux["acc"].mean().item()
    inputs = torch.eye(VALUES)[torch.as_tensor(MEANINGS)].flatten(1)
    messages = trainers[0].game.sender(inputs)[0].tolist()
    return {"seen_success": accuracy, "words": [message[: message.index(0)] for message in messages]}


def _write_episodes(path: Path, game: str, count: int, rng: np.random.Generator) -> Path:
    """In EGG's format: a target, or candidates and then the target's place."""
    spelt = [" ".join(map(str, meaning)) for meaning in MEANINGS]

    def episode() -> str:
        if game == "reconstruct":
            return str(rng.choice(spelt))
        return " . ".join([*rng.choice(spelt, CANDIDATES, replace=False), str(rng.integers(CANDIDATES))])

    path.write_text("".join(f"{episode()}\n" for _ in range(count)))
    return path
