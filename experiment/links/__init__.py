"""Links: learners of a chain that learn from a table of meanings and words. docs/links.md describes them."""
