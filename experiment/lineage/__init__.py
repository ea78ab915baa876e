"""The parts of `experiment.iterated`: a chain of generations in a multi-agent scenario."""
