"""What all worlds share: checks, vector environments, and the adapter for other people's games."""
