"""Actor-critics that read a text."""
