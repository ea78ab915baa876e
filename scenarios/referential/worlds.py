"""The rules, written once, over a block of worlds held in arrays."""

import copy
import secrets
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from scenarios.core.errors import WorldError
from scenarios.referential.game import Game
from scenarios.referential.physics import MOVE_DIRECTIONS, MOVES, Array, integrate, length
from scenarios.referential.scenes import Scenes, draw_noise, draw_scenes


class Worlds:
    """Worlds that step together. `arrays` is the module that holds their state: numpy or torch.

    Given several `games`, which may differ only in the kinds that they draw, it holds `count` of each.
    Worlds that are `wired` leave the cost of speech, and the noise on discrete symbols, to their caller.

    A *row* is one agent of one world. Both modules are many times slower along a short last axis, so the
    work is done on columns, [numbers, rows]. Public arrays are views of those, [worlds, agents, numbers].
    """

    def __init__(
        self,
        games: Game | Sequence[Game],
        count: int,
        arrays: ModuleType = np,
        device: str = "cpu",
        wired: bool = False,
    ) -> None:
        self._games = [games] if isinstance(games, Game) else list(games)
        self._share = count
        self.game = game = self._games[0]
        self._is_noisy = bool(game.channel_noise) and (game.continuous_actions or not wired)
        self.count = count * len(self._games)
        # Kept apart from numpy, the default, because a module cannot be pickled.
        self._other_arrays = None if arrays is np else arrays
        self._device = device
        # No seed is drawn before the first reset, so that copies of an unseeded world differ.
        self._seeds: list[int] = []
        self._episode, self._is_seeded = 0, False
        self._rows = self.count * game.agents
        rows, seats = np.arange(self._rows), np.arange(game.agents)[:, None]
        self._first_rows = rows - rows % game.agents  # of each row's world
        self._company = self.array(self._first_rows + seats)  # [agents, rows]: the rows of that world
        # [others, rows]: each agent sees the others in turn, starting with the next seat.
        self._others = self.array(self._first_rows + (rows + seats[1:]) % game.agents)
        self._directions = self.array(np.array(MOVE_DIRECTIONS, dtype=float))
        self._one_hot = self.array(np.eye(game.vocabulary))
        self._symbol_costs = self.array(
            (0.0 if wired else float(game.speech_cost)) * (np.arange(game.vocabulary) >= game.has_silence)
        )

    def __getstate__(self) -> dict[str, Any]:
        """A pickled world finishes its episode, and then draws its own: SuperSuit makes its copies so."""
        return self.__dict__ | {"_seeds": []}

    def __deepcopy__(self, memo: dict[int, Any]) -> "Worlds":
        twin = object.__new__(Worlds)
        twin.__dict__ = copy.deepcopy(self.__dict__, memo)
        twin._seeds = twin._seeds if self._is_seeded else []
        return twin

    def reset(
        self, seed: Any = None, focal_kinds: np.ndarray | None = None, only: Sequence[int] | None = None
    ) -> Array:
        """Start an episode in every world. Returns `observe()`.

        A game's world i is seeded `seed` + i, and there may be a `seed` for each game. With `only`,
        every target is of those kinds, and so is every landmark if they are enough.
        """
        if seed is None and self._seeds:
            self._episode += 1
        else:
            seeds = np.broadcast_to(secrets.randbits(63) if seed is None else seed, len(self._games))
            self._seeds, self._episode, self._is_seeded = seeds.tolist(), 0, seed is not None
        game = self.game
        draws = [(*each, self._share, self._episode) for each in zip(self._games, self._seeds, strict=True)]
        self.scenes = scenes = Scenes.join([draw_scenes(*draw, focal_kinds, only) for draw in draws])
        if self._is_noisy:
            self._noise = self.array(np.concatenate([draw_noise(*draw) for draw in draws]))
        world = np.arange(self.count)[:, None]

        def columns(values: np.ndarray) -> Array:
            return self.array(np.ascontiguousarray(self._as_columns(values)))

        self.time = 0
        self.position = self._by_agent(columns(scenes.agent_positions), 2)
        self.velocity = 0 * self.position
        self.target_position = self._by_agent(columns(scenes.landmark_positions[world, scenes.targets]), 2)
        # What each agent meant to say, before any noise: [worlds, agents, speech steps]
        self.said = self._by_agent(self.array(np.zeros((game.speech_steps, self._rows), dtype=int)), -1)
        self._messages = self._no_messages = self.array(np.zeros((game.vocabulary, self._rows)))
        self._movers = self.array(self._first_rows + scenes.movers.ravel())
        target_kinds, slots = scenes.target_kinds, world[..., None] * game.landmarks + scenes.slots
        self._target_radius = self.array(game.kind_radii[target_kinds])
        slot_positions = columns(scenes.landmark_positions.reshape(-1, 2).take(slots, 0))
        self._slot_positions = slot_positions.reshape(game.landmarks, 2, -1)
        targets = columns(game.kinds.features.take(target_kinds, 0))
        self._fixed_parts = {
            "goal": _take(targets, self._movers),
            "landmark_kinds": columns(game.kinds.features.take(scenes.landmark_kinds.take(slots), 0)),
            "other_targets": self._of_others(targets),
        }
        return self.observe()

    def step(self, actions: Array) -> Array:
        """Apply actions, [worlds, agents] or [worlds, agents, 5 + vocabulary]. Returns rewards."""
        game = self.game
        if game.continuous_actions:
            actions = actions.clip(0, 1)
            push, messages = actions[..., :MOVES] @ self._directions, self._as_columns(actions[..., MOVES:])
            symbols = messages.argmax(0)
        else:
            actions = actions.reshape(-1)
            symbols = actions // MOVES
            push = self._by_agent(_take(self._directions.T, actions - MOVES * symbols), 2)
            messages = _take(self._one_hot, symbols)
        speech_costs = self._speak(symbols, messages)
        self.position, self.velocity = integrate(self.position, self.velocity, push, game.integration)
        self.time += 1
        penalties = game.distance_penalty(length(self.target_position - self.position), self._target_radius)
        self._check_finite(penalties, "reward", "distance_penalty")
        earned = -_take(penalties.reshape(-1), self._movers) - speech_costs
        self.earned = earned.reshape(self.count, -1)  # [worlds, agents]: by each guide, before it is shared
        shared = (1 - game.own_share) / game.agents * _take(earned, self._company).sum(0)
        return (game.own_share * earned + shared).reshape(self.count, -1)

    def observe(self) -> Array:
        """[worlds, agents, observation], laid out as `game.layout`."""
        layout, here = self.game.layout, self._as_columns(self.position)
        other_offsets = (_take(here, self._others).swapaxes(0, 1) - here).reshape(-1, self._rows)
        heard = self.game.hear(
            self._by_agent(self._of_others(self._messages), *layout["messages"]),
            self._by_agent(other_offsets, *layout["other_offsets"]),
        )
        self._check_finite(heard, "observation", "hear")
        parts = {
            "velocity": self._as_columns(self.velocity),
            "landmark_offsets": (self._slot_positions - here).reshape(-1, self._rows),
            "other_offsets": other_offsets,
            "messages": self._as_columns(heard),
            **self._fixed_parts,
        }
        columns = (self._other_arrays or np).concatenate([parts[name] for name in layout])
        return self._by_agent(self.array(columns), -1)  # `hear` may give float64

    @property
    def finished(self) -> bool:
        return self.time >= self.game.steps

    def nearest_landmarks(self) -> Array:
        """[worlds, agents]"""
        landmarks = self.array(self.scenes.landmark_positions)
        return length(landmarks[:, None] - self.position[:, :, None]).argmin(-1)

    def successes(self) -> Array:
        """[worlds, agents]: whether each agent is nearer its target than any other landmark."""
        return self.nearest_landmarks() == self.array(self.scenes.targets)

    def _check_finite(self, values: Array, what: str, rule: str) -> None:
        """A subclass may have replaced the `rule`.

        On a device, looking would stall it, and the loss will tell.
        """
        if self._other_arrays is None and not np.isfinite(values).all():
            raise WorldError(f"The {what} of {self.game.name} holds NaN or infinity. Make its {rule} finite.")

    def _speak(self, symbols: Array, messages: Array) -> Array:
        """Put the messages on the channel. Returns what each speaker pays."""
        game = self.game
        if self.time >= game.speech_steps:
            self._messages = self._no_messages
            return 0.0
        if self._is_noisy:
            noise = self._as_columns(self._noise[:, self.time])
            if game.continuous_actions:
                messages = messages + noise
            else:
                messages = _take(
                    self._one_hot, (self._other_arrays or np).where(noise < 0, symbols, noise)[0]
                )
        self._messages = messages
        self.said[:, :, self.time] = symbols.reshape(self.count, -1)
        return self._symbol_costs[symbols]

    def _as_columns(self, values: Array) -> Array:
        """[worlds, agents, ...] -> [numbers, rows]"""
        return values.reshape(self._rows, -1).T

    def _by_agent(self, columns: Array, *shape: int) -> Array:
        """[numbers, rows] -> [worlds, agents, *shape]"""
        return columns.T.reshape(self.count, self.game.agents, *shape)

    def _of_others(self, columns: Array) -> Array:
        """[numbers, rows] -> [others x numbers, rows]"""
        return _take(columns, self._others).swapaxes(0, 1).reshape(-1, self._rows)

    def array(self, values: np.ndarray) -> Array:
        """`values` as these worlds hold them."""
        if values.dtype == np.float64:
            values = values.astype(np.float32)
        return (self._other_arrays or np).asarray(values, device=self._device)


def _take(values: Array, places: Array) -> Array:
    """`values[..., places]`, which NumPy would lay out with the places first."""
    return values.take(places, -1) if isinstance(values, np.ndarray) else values[..., places]
