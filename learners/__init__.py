"""Networks and how they are updated. Knows spaces and tensors, never a scenario."""
