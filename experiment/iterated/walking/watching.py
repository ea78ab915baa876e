"""Playing a walking game outside training, with the worlds in full view."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from experiment.core.seeds import EVALUATION_SEED
from learners.core.interaction import Interaction
from learners.core.joint_policy import JointPolicy
from learners.core.randomness import BatchRNG
from learners.core.rollout import Turn, turns
from scenarios.referential import Game
from scenarios.referential.block import Block
from scenarios.referential.physics import MOVES, Array


class Watched(Block):
    """Worlds at the start of one episode. If `scrambled`, each hears what was said in the world before it.

    A seat in `dictated` says the symbols listed for it, and then symbol 0, in place of its own.
    """

    def __init__(
        self,
        game: Game,
        count: int,
        seed: int = EVALUATION_SEED,
        focal_kinds: np.ndarray | None = None,
        scrambled: bool = False,
    ) -> None:
        super().__init__(game, count, restarts=False)
        self._scrambled, self._opening = (
            scrambled,
            self.worlds.reset(seed, focal_kinds).reshape(self.num_envs, -1),
        )
        self.dictated: Mapping[int, Sequence[int]] = {}
        self.moves: list[np.ndarray] = []  # each [worlds, agents]; of a continuous action, its strongest part
        self.earned: list[np.ndarray] = []

    def turns(self, players: JointPolicy, rng: BatchRNG | None = None) -> Iterator[Turn]:
        return turns(self, players, (self._opening, {}), rng)

    def episodes(self, numbers: np.ndarray) -> Interaction:
        """Those that have just ended, which have these `numbers`."""
        scenes = self.worlds.scenes
        world, mover = counted = np.nonzero(scenes.focal)
        guide, reached = scenes.guides[counted], self.worlds.nearest_landmarks()[counted]
        earned = np.stack(self.earned, -1)[world, guide]
        return Interaction(
            episode=numbers[world],
            speaker=guide,
            listener=mover,
            kinds=scenes.target_kinds[counted],
            sent=self.worlds.said[world, guide].astype(np.int16),
            spoken=np.ones((len(world), self.worlds.game.speech_steps), bool),
            success=reached == scenes.targets[counted],
            reward=earned.sum(-1),
            last_reward=earned[:, -1].copy(),
            columns={
                "landmarks": np.take_along_axis(scenes.landmark_kinds[world], scenes.slots[counted], axis=1),
                "moves": np.stack(self.moves, -1)[counted].astype(np.int8),
                "reached": scenes.landmark_kinds[world, reached],
            },
        )

    def step(self, actions: Array) -> tuple[Array, Array, np.ndarray, np.ndarray, dict[str, Array]]:
        game, time = self.worlds.game, self.worlds.time
        for seat, symbols in self.dictated.items():
            symbol, own = symbols[time] if time < len(symbols) else 0, actions[seat :: game.agents]
            if game.continuous_actions:
                own[:, MOVES:] = np.eye(game.vocabulary)[symbol]
            else:
                own[:] = own % MOVES + MOVES * symbol
        result = super().step(actions)
        moves = actions[..., :MOVES].argmax(-1) if game.continuous_actions else actions % MOVES
        self.moves.append(moves.reshape(-1, game.agents))
        self.earned.append(self.worlds.earned)
        return result

    def _observe(self) -> Array:
        seen = np.asarray(super()._observe(), np.float32)
        if self._scrambled:  # on arrival, so that each speaker still pays for its own symbols
            messages = seen[..., self.worlds.game.columns["messages"]]
            messages[:] = np.roll(messages, 1, axis=0)
        return seen
