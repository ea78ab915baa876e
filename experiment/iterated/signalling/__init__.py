"""The signalling game in a lineage, and the referents that a user brings to it."""
