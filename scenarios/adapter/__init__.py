"""Anybody's PettingZoo environment, parallel or turn-based, as one world of a vector environment."""
