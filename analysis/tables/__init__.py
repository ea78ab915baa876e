"""Tables that people bring: one reader for languages, referents and edges, and the scoring of languages."""
