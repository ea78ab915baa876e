"""The parts of `experiment.llm`."""
