"""The parts of `experiment.grid`."""
