"""The parts of `experiment.social`."""
