"""A command's memory over its run: `python -m benchmarks.memory grid --env MiniGrid-DoorKey-5x5-v0`."""

import sys
import tempfile

import numpy as np

from benchmarks.scaling import watch

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        seconds, samples = watch("-m", f"experiment.{sys.argv[1]}", *sys.argv[2:], "--out", scratch)
    peaks = (f"{part.max() / 1e6:.0f}" for part in np.array_split(np.array(samples), 10))
    print(f"{seconds:.0f} s. The peak in each tenth of the run, in MB: {', '.join(peaks)}")
