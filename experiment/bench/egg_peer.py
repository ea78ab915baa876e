"""EGG's own `basic_games` reconstruction game, timed over its training epochs."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from experiment.bench.isolation import in_fresh_process

ATTRIBUTES, VALUES, VOCABULARY, LENGTH, WIDTH = 3, 10, 20, 3, 64
BATCH = 2048  # smaller ones slow EGG down, and larger ones gain it little
_EPOCH = 50 * BATCH  # so long that starting each epoch's loader costs it little


def training_rate(mode: str, batch: int = BATCH, epochs: int = 2, rows: int = _EPOCH) -> float:
    """Episodes per second with one torch thread, after an epoch to warm up. `mode` is rf or gs.

    Its file of meanings has so many `rows`. Its data loader runs in a second process, and may use
    another core. It never validates.
    """
    return in_fresh_process(_measure, mode, batch, epochs, rows)


def _measure(mode: str, batch: int, epochs: int, rows: int) -> float:
    from egg.core import Trainer
    from egg.zoo.basic_games import play

    torch.set_num_threads(1)
    seconds, train_epoch = [], Trainer.train_epoch

    def timed(trainer: Any) -> Any:
        started = time.perf_counter()
        result = train_epoch(trainer)
        seconds.append(time.perf_counter() - started)
        return result

    Trainer.train_epoch = timed
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "meanings.txt")
        np.savetxt(data, np.random.default_rng(0).integers(VALUES, size=(rows, ATTRIBUTES)), fmt="%d")
        options = {
            **dict.fromkeys(("train_data", "validation_data"), data),
            **dict.fromkeys(("sender_cell", "receiver_cell"), "gru"),
            **dict.fromkeys(("sender_hidden", "receiver_hidden"), WIDTH),
            "mode": mode,
            "n_attributes": ATTRIBUTES,
            "n_values": VALUES,
            "vocab_size": VOCABULARY,
            "max_len": LENGTH,
            "batch_size": batch,
            "n_epochs": 1 + epochs,
            "validation_freq": 0,
            "random_seed": 0,
        }
        play.main(["--no_cuda", *(f"--{name}={value}" for name, value in options.items())])
    return epochs * rows / sum(seconds[1:])
