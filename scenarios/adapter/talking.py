"""Worlds whose game talks: they keep to the meanings that are offered, and know who addresses whom."""

import itertools
import reprlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np
from pettingzoo import AECEnv, ParallelEnv

from scenarios.adapter.turn_based import PerAgent
from scenarios.adapter.world import Worlds, info_of
from scenarios.core.vector import Infos, Step
from scenarios.talk import Talk, TalkError

NO_MEANING = -1
_OPEN_DRAWS, _MOST_DRAWS = 200, 100_000
_ANY_SCENE = 256  # meanings that fill a scene of a game that does not say how many distractors it has
_REDRAW_SEEDS = 2**24, 2**32  # above those of scoring


class TalkingWorlds(Worlds):
    """An episode is drawn again until every speaker's meaning is one of the kinds in `only`.

    Given a world's `targets`, it is drawn until one of `speakers` has one of those, and other kinds may
    appear beside it. Where `only` has too few kinds to fill a scene, some of `around` are offered with them.
    """

    def __init__(
        self,
        envs: Sequence[ParallelEnv | AECEnv],
        max_steps: int,
        talk: Talk,
        only: Collection[int] | None,
        around: Collection[int] = (),
        before_format_3: bool = False,
    ) -> None:
        super().__init__(envs, max_steps, talk, before_format_3)
        self.talk, self._before_format_3, seats = talk, before_format_3, range(len(self.agents))
        self._only = set(range(len(talk.kinds)) if only is None else only)
        self._offered = self._filled_up(self._only, around, seed=0)
        self.has_strayed = False  # whether the game has ever drawn a meaning outside `only`
        self.targets: Sequence[Collection[int] | None] = [None] * len(envs)
        self.speakers: Collection[int] = talk.symbols
        # [worlds][agents]: the kind that each has to convey, the seat that it addresses, and its context
        self.meanings, self.listeners, self.contexts = ([list[int]() for _ in envs] for _ in range(3))
        self._usual_listeners = [_usual_listener(talk, seat) for seat in seats]
        roles = [(talk.symbols.get(seat), talk.answers.get(seat)) for seat in seats]
        self.agents_alike &= all(role == roles[0] for role in roles)

    def reset(self, seed: Any = None, options: dict | None = None) -> tuple[np.ndarray, Infos]:
        rows, infos = super().reset(seed)
        roles = {"meaning": self.meanings, "listener": self.listeners, "context": self.contexts}
        return rows, infos | {name: np.ravel(each) for name, each in roles.items()}

    def step(self, actions: np.ndarray) -> Step:
        result = *_, infos = super().step(actions)
        for world in np.flatnonzero(self.finished & np.isnan(self.successes).all(1)):
            # Where the game was cut short, it had no last step in which to say.
            if not self.games[world].agents or self.steps < self._max_steps:
                raise TalkError(
                    'A game with metadata["talk"] must say whether it was won. Put "success", '
                    "true or false, in an agent's info at the last step."
                )
            self.successes[world] = infos["success"].reshape(self.successes.shape)[world] = 0
        return result

    def counted(self, world: int) -> list[int]:
        """The speakers whose meanings this world's episode was drawn for."""
        wanted = self._only if (targets := self.targets[world]) is None else targets
        return [seat for seat in self.speakers if self.meanings[world][seat] in wanted]

    def _begin(self, world: int, seed: int | None, options: dict | None = None) -> tuple[PerAgent, ...]:
        offered, targets, seats = self._offered, self.targets[world], range(len(self.agents))
        for attempt, drawn in enumerate(itertools.islice(_seeds(seed), _MOST_DRAWS)):
            # A game may draw its distractors from what it is offered, so rare targets are favoured last.
            if targets is not None and attempt == _OPEN_DRAWS:
                offered = self._offer_of(targets, world, seed)
            observations, infos = super()._begin(world, drawn, {"meanings": list(offered)})
            self.meanings[world] = [self._meaning(seat, infos) for seat in seats]
            if not all(kind in self._only or kind == NO_MEANING for kind in self.meanings[world]):
                self.has_strayed = True
            elif self.counted(world):
                self.listeners[world] = [self._listener(seat, infos) for seat in seats]
                self.contexts[world] = [self._context(seat, infos) for seat in seats]
                return observations, infos
        raise TalkError(
            f"In {_MOST_DRAWS:,} episodes, the game never kept to the meanings {reprlib.repr(offered)}. "
            'Draw meanings from the options["meanings"] of reset, and declare in '
            'metadata["talk"]["attributes"] only those that can occur.'
        )

    def _offer_of(self, targets: Collection[int], world: int, seed: int | None) -> list[tuple[int, ...]]:
        """The meanings to offer once open draws have missed the `targets` many times."""
        if self._before_format_3:  # such a run's scenes are of its targets alone, if they can fill one
            with suppress(Exception):
                super()._begin(world, seed, {"meanings": self._filled_up(targets, (), seed)})
                return self._filled_up(targets, (), seed)
        return self._filled_up(targets, self._only, seed)

    def _filled_up(
        self, kinds: Collection[int], others: Collection[int], seed: int | None
    ) -> list[tuple[int, ...]]:
        """The meanings of `kinds`, with as many of the `others` as a scene may need."""
        enough = _ANY_SCENE if self.talk.distractors is None else self.talk.distractors + 1
        added: list[int] = []
        if others and len(kinds) < enough:
            spare = np.random.default_rng(seed).permutation(sorted(set(others).difference(kinds)))
            added = spare[: enough - len(kinds)].tolist()
        return [self.talk.kinds.meanings[kind] for kind in sorted([*kinds, *added])]

    def _meaning(self, seat: int, infos: PerAgent) -> int:
        agent, kinds = self.agents[seat], self.talk.kinds
        if seat not in self.talk.symbols or (meaning := info_of(agent, infos).get("meaning", ...)) is None:
            return NO_MEANING
        if (kind := kinds.number(meaning)) is None:
            found = 'has no "meaning"' if meaning is ... else f'has the "meaning" {reprlib.repr(meaning)}'
            raise TalkError(
                f'The info that reset gives {agent} {found}. Give a value for each of metadata["talk"]'
                f'["attributes"], from {kinds.meanings[0]} to {kinds.meanings[-1]}.'
            )
        return kind

    def _listener(self, seat: int, infos: PerAgent) -> int:
        """The seat that `seat` addresses."""
        if (named := info_of(self.agents[seat], infos).get("listener")) is None:
            return self._usual_listeners[seat]
        if named not in self.agents:
            raise TalkError(
                f'The info of {self.agents[seat]} has the "listener" {reprlib.repr(named)}. '
                f"Name one of the agents: {reprlib.repr(self.agents)}."
            )
        return self.agents.index(named)

    def _context(self, seat: int, infos: PerAgent) -> int:
        """The number of the seat's context, and 0 if it has none."""
        if not (names := self.talk.contexts.get(seat)):
            return 0
        given = info_of(self.agents[seat], infos).get("context")
        if isinstance(given, str) and given in names:
            return names.index(given)
        if not isinstance(given, Integral) or not 0 <= int(given) < len(names):
            raise TalkError(
                f'The info that reset gives {self.agents[seat]} has the "context" {reprlib.repr(given)}. '
                f'Give a number from 0 to {len(names) - 1}, as metadata["talk"]["context"] declares.'
            )
        return int(given)

    def _as_success(self, success: Any, agent: Any) -> bool:
        if type(success) is not bool and (np.size(success) != 1 or success not in (0, 1)):
            raise TalkError(
                f'The "success" in the info of {agent} is {reprlib.repr(success)}. Make it true or false.'
            )
        return bool(success)


def _usual_listener(talk: Talk, seat: int) -> int:
    """The next seat that answers, or else that does not speak, or else the next."""
    others = [*range(seat + 1, len(talk.sizes)), *range(seat)]
    return min(others, key=lambda other: (other not in talk.answers, other in talk.symbols))


def _seeds(first: int | None) -> Iterator[int | None]:
    """A game may make its generator anew at each reset, so a second draw needs a seed of its own."""
    yield first
    random = np.random.default_rng(first)
    while True:
        yield int(random.integers(*_REDRAW_SEEDS))
