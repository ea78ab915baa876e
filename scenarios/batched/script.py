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
    roles: tuple[str, ...]  # by seat. The first is the speaker: the first to see the target and to speak
    word: tuple[int, ...]  # the moves that make a meaning's word: the speaker's or, if there is none, all
    shares_reward: bool
    # Whether the speaker says one message, and sees nothing but the target and its scene.
    speaks_at_once: bool
    # Whether that is the only message, and the only answer names or picks the target from it alone.
    is_one_shot: bool
    # Whether an episode rests only on its target and on `per_scene` draws, which many can then share.
    shares_draws: bool

    @property
    def messages(self) -> list[Move]:
        return [move for move in self.moves if move.to]


def rehearse(game: BatchedGame) -> Script:
    """Fails here if the game cannot be played."""
    game.settle()
    table = Table(Scenes(game, 0, _EPISODES, as_pool(None, len(game.kinds)), hard=False))
    random, names_target = np.random.default_rng(0), []

    def act(move: Move, inputs: Inputs) -> np.ndarray:
        if move.to:
            return random.integers(int(game.variable_length), move.vocabulary, (_EPISODES, game.length))
        answer = np.asarray(inputs.answer)
        is_named = move.choices == game.kinds.attributes and np.array_equal(answer, table.meanings)
        names_target.append(move.picks or (is_named and not game.candidates))
        return random.integers(move.choices, size=(_EPISODES, len(move.choices)))

    shares_reward, moves = table.play(act).shares_reward, tuple(table.moves)
    if not any(move.heard and not move.to for move in moves):
        raise WorldError(f"In {game.name}.play, a player must speak, and one that hears must choose.")
    if game.candidates and not any(move.picks for move in moves):
        raise WorldError(f"Nobody in {game.name}.play picks a candidate. Call pick, or leave out candidates.")
    if (game.has_context or game.views != "same") and not table.informed:
        raise WorldError(f"Nobody in {game.name}.play sees the target. Call see(meanings), or use one view.")
    messages = [move for move in moves if move.to]
    speaker = next((move.role for move in messages if move.role in table.informed), None)
    first, *later = word = [move for move in messages if speaker in (move.role, None)]
    sights = 0 if game.has_pixels else sum(each.shape[1] for each in table.scenes.sights)
    at_once = first.knows_meaning and not (later or first.heard) and first.seen == sights
    is_one_shot = at_once and len(moves) == 2 and names_target == [True] and not _has_seen(moves[1])
    roles = dict.fromkeys([first.role, *(role for move in moves for role in (move.role, move.to) if role)])
    numbers, shares_draws = tuple(move.number for move in word), not at_once and _shares_draws(game)
    return Script(moves, tuple(roles), numbers, shares_reward, at_once, is_one_shot, shares_draws)


def with_shared_draws(game: BatchedGame, seed: int, targets: np.ndarray) -> Scenes:
    """A scene for each of the `targets`, all with the first one's `per_scene` draws."""
    scenes = Scenes(game, seed, len(targets), as_pool(None, len(game.kinds)), targets, hard=False)
    scenes.places[:] = 0
    return scenes


def _shares_draws(game: BatchedGame) -> bool:
    """Whether, with shared draws, players are shown the same wherever in a batch a target stands."""

    def shown(targets: np.ndarray) -> np.ndarray:
        seen: list[np.ndarray] = []

        def act(move: Move, inputs: Inputs) -> np.ndarray:
            seen.extend(inputs.seen)
            return np.ones((_EPISODES, len(move.choices) or game.length), int)

        Table(with_shared_draws(game, 0, targets)).play(act)
        return np.hstack(seen)

    targets = np.random.default_rng(0).integers(len(game.kinds), size=_EPISODES)
    return not game.candidates and np.array_equal(shown(targets), shown(targets[::-1])[::-1])


def _has_seen(move: Move) -> bool:
    return bool(move.seen or move.images)
