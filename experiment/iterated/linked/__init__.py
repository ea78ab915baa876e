"""A lineage whose generations are links: each learns from its predecessor's words, and nobody plays."""
