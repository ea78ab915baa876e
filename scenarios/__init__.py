"""Worlds: rules, observations and drawing. Nothing here knows about learning."""
