"""Games that are one function over a batch of episodes."""
