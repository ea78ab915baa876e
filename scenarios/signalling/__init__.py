"""A one-shot signalling game."""
