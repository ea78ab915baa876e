"""The parts of `experiment.study`, and the study files that ship with it."""
