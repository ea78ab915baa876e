"""What all of analysis shares: its error, its limits, and reading and writing files."""
