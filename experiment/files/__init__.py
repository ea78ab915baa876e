"""Readers of the files that a user brings to a lineage: referents, images and graphs."""
