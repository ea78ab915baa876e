"""Learning a one-shot signalling game, with the speakers and listeners of `learners.language`."""
