"""Learning a game that is one function over a batch, with the networks of `learners.language`."""
