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
    """

    def __init__(
        self, games: Game | Sequence[Game], count: int, arrays: ModuleType = np, device: str = "cpu"
    ) -> None:
        self._games = [games] if isinstance(games, Game) else list(games)
        self._share = count
        self.game = game = self._games[0]
        self.count = count * len(self._games)
        # Kept apart from numpy, the default, because a module cannot be pickled.
        self._other_arrays = None if arrays is np else arrays
        self._device = device
        # No seed is drawn before the first reset, so that copies of an unseeded world differ.
        self._seeds: list[int] = []
        self._episode, self._is_seeded = 0, False
        seats = np.arange(game.agents)
        # Each agent sees the others in turn, starting with the next seat.
        self._others = self.array((seats[:, None] + seats[1:]) % game.agents)
        self._world = self.array(np.arange(self.count)[:, None])
        self._directions = self.array(np.array(MOVE_DIRECTIONS, dtype=float))
        self._one_hot = self.array(np.eye(game.vocabulary))
        self._symbol_costs = self.array(
            float(game.speech_cost) * (np.arange(game.vocabulary) >= game.has_silence)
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
        if game.channel_noise:
            self._noise = self.array(np.concatenate([draw_noise(*draw) for draw in draws]))
        world = np.arange(self.count)[:, None]
        self.time = 0
        self.position = self.array(scenes.agent_positions)  # [worlds, agents, 2]
        self.velocity = 0 * self.position
        self.target_position = self.array(scenes.landmark_positions[world, scenes.targets])
        # What each agent meant to say, before any noise: [worlds, agents, speech steps]
        self.said = self.array(np.zeros((self.count, game.agents, game.speech_steps), dtype=int))
        self._no_messages = self.array(np.zeros((self.count, game.agents, game.vocabulary)))
        self._messages = self._no_messages
        self._movers = self.array(scenes.movers)
        self._target_radius = self.array(game.kind_radii[scenes.target_kinds])
        self._slot_positions = self.array(scenes.landmark_positions[world[..., None], scenes.slots])
        self._target_features = self.array(game.kinds.features[scenes.target_kinds])
        slot_kinds = scenes.landmark_kinds[world[..., None], scenes.slots]
        self._fixed_parts = {
            "goal": self._target_features[self._world, self._movers],
            "landmark_kinds": self.array(game.kinds.features[slot_kinds]),
            "other_targets": self._target_features[:, self._others],
        }
        return self.observe()

    def step(self, actions: Array) -> Array:
        """Apply actions, [worlds, agents] or [worlds, agents, 5 + vocabulary]. Returns rewards."""
        if self.game.continuous_actions:
            actions = actions.clip(0, 1)
            push, messages = actions[..., :MOVES] @ self._directions, actions[..., MOVES:]
            symbols = messages.argmax(-1)
        else:
            push, symbols = self._directions[actions % MOVES], actions // MOVES
            messages = self._one_hot[symbols]
        speech_costs = self._speak(symbols, messages)
        self.position, self.velocity = integrate(self.position, self.velocity, push, self.game.integration)
        self.time += 1
        penalties = self.game.distance_penalty(
            length(self.target_position - self.position), self._target_radius
        )
        # [worlds, agents]: what each guide earned, before it is shared
        self.earned = -penalties[self._world, self._movers] - speech_costs
        self._check_finite(penalties, "reward", "distance_penalty")
        share = self.game.own_share
        return share * self.earned + (1 - share) / self.game.agents * self.earned.sum(-1)[:, None]

    def observe(self) -> Array:
        """[worlds, agents, observation], laid out as `game.layout`."""
        here = self.position[:, :, None]
        other_offsets = self.position[:, self._others] - here
        parts = {
            "velocity": self.velocity,
            "landmark_offsets": self._slot_positions - here,
            "other_offsets": other_offsets,
            "messages": self.game.hear(self._messages[:, self._others], other_offsets),
            **self._fixed_parts,
        }
        self._check_finite(parts["messages"], "observation", "hear")
        flat = [parts[name].reshape(self.count, self.game.agents, -1) for name in self.game.layout]
        return self.array((self._other_arrays or np).concatenate(flat, axis=-1))  # `hear` may give float64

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
        if game.channel_noise:
            noise = self._noise[:, self.time]
            if game.continuous_actions:
                messages = messages + noise
            else:
                messages = self._one_hot[(self._other_arrays or np).where(noise < 0, symbols, noise)]
        self._messages = messages
        self.said[:, :, self.time] = symbols
        return self._symbol_costs[symbols]

    def array(self, values: np.ndarray) -> Array:
        """`values` as these worlds hold them."""
        if values.dtype == np.float64:
            values = values.astype(np.float32)
        return (self._other_arrays or np).asarray(values, device=self._device)
