"""Games that are one function over a batch of episodes. docs/extending.md has an example."""

from scenarios.batched.game import BatchedGame
from scenarios.batched.players import Pick, Player
from scenarios.batched.referents import Referents

__all__ = ["BatchedGame", "Pick", "Player", "Referents"]
