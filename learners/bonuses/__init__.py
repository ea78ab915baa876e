"""Rewards for exploring, which a single agent's trainer adds to the task's."""
