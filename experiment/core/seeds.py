"""Every random stream is derived from the run's seed and a purpose, so no generator state is stored."""

import zlib

import numpy as np

# Worlds are seeded in a row from a first seed. Scoring keeps the lowest seeds, which training never
# gets. All stay below 2**32, the most that some environments accept.
EVALUATION_SEED = 0
VALIDATION_SEED = 2**23  # of the episodes by which a checkpoint is chosen
_TRAINING_SEEDS = range(2**24, 2**32 - 2**24)


def derive_seed(seed: int, purpose: str, *numbers: int) -> int:
    sequence = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), *numbers))
    return _TRAINING_SEEDS[int(sequence.generate_state(1, np.uint64)[0]) % len(_TRAINING_SEEDS)]
