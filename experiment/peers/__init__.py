"""Other libraries' training loops, set up as their authors would, for `experiment.bench` to time."""
