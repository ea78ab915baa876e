"""The published learner: a GRU actor, a central critic and prediction of the next observation."""
