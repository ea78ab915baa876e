"""Every random stream is derived from the run's seed and a purpose, so no generator state is stored."""

import zlib

import numpy as np

from scenarios.core.seeding import TRAINING_SEEDS

# Scoring keeps the lowest seeds, which training never gets.
EVALUATION_SEED = 0
VALIDATION_SEED = 2**23  # of the episodes by which a checkpoint is chosen


def derive_seed(seed: int, purpose: str, *numbers: int) -> int:
    sequence = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), *numbers))
    return TRAINING_SEEDS[int(sequence.generate_state(1, np.uint64)[0]) % len(TRAINING_SEEDS)]
