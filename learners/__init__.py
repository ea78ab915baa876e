"""Networks and how they are updated. Knows spaces and tensors, never a scenario.

Nothing is imported here, so that a command can read `learners.core.settings` without loading torch.
"""
