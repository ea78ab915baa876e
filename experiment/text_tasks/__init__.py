"""The parts of `experiment.text_gym`."""
