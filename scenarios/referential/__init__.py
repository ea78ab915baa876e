"""Referential particle games: each agent must talk another to a landmark.

To make a game, subclass `Game` and hand it to `ReferentialEnv`.
"""

from scenarios.referential.env import ReferentialEnv
from scenarios.referential.game import Game

__all__ = ["Game", "ReferentialEnv"]
