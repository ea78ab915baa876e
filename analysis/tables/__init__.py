"""Other people's languages, read from their files."""
