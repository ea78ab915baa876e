"""Learners for referential games, in which a guide names a landmark and a mover goes there."""
