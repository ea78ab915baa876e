"""What a batched game asks of its agents, as found by playing it once at random."""

from dataclasses import dataclass

import numpy as np

from scenarios.batched.game import BatchedGame
from scenarios.batched.players import Inputs, Move, Table
from scenarios.batched.pools import as_pool
from scenarios.batched.scenes import Scenes
from scenarios.core.errors import WorldError

_EPISODES = 37  # unlike any size of a game, so that a wrong axis shows


@dataclass(frozen=True)
class Script:
    moves: tuple[Move, ...]
    roles: tuple[str, ...]  # by seat. The first is the speaker, whose words are a meaning's words
    shares_reward: bool
    # Whether the speaker says one message, and sees nothing but the target.
    speaks_at_once: bool
    # Whether that is the only message, and the only answer names or picks the target from it alone.
    is_one_shot: bool


def rehearse(game: BatchedGame) -> Script:
    """Fails here if the game cannot be played."""
    game.settle()
    table = Table(Scenes(game, 0, _EPISODES, as_pool(None, len(game.kinds)), hard=False))
    random, names_target = np.random.default_rng(0), []

    def act(move: Move, inputs: Inputs) -> np.ndarray:
        if move.to:
            return random.integers(int(game.variable_length), game.vocabulary, (_EPISODES, game.length))
        answer = np.asarray(inputs.answer)
        is_named = move.choices == game.kinds.attributes and np.array_equal(answer, table.meanings)
        names_target.append(move.picks or (is_named and not game.candidates))
        return random.integers(move.choices, size=(_EPISODES, len(move.choices)))

    shares_reward, moves = table.play(act).shares_reward, tuple(table.moves)
    speakers = [move.role for move in moves if move.to and move.role in table.informed]
    if not speakers or not any(move.heard and not move.to for move in moves):
        raise WorldError(
            f"In {game.name}.play, a player must see(meanings) and speak, and one that hears must choose."
        )
    if game.candidates and not any(move.picks for move in moves):
        raise WorldError(f"Nobody in {game.name}.play picks a candidate. Call pick, or leave out candidates.")
    first, *later = (move for move in moves if move.to and move.role == speakers[0])
    at_once = not (later or first.heard) and first.seen == game.features
    is_one_shot = at_once and len(moves) == 2 and names_target == [True] and not moves[1].seen
    roles = [speakers[0], *(role for move in moves for role in (move.role, move.to) if role)]
    return Script(moves, tuple(dict.fromkeys(roles)), shares_reward, at_once, is_one_shot)
