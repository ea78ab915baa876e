"""A batched game in a lineage: its learner, referents and splits. The signalling game is one."""
