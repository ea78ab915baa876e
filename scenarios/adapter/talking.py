"""A world whose game talks: it keeps to the meanings that it is offered, and knows who addresses whom."""

import itertools
import reprlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from pettingzoo import AECEnv, ParallelEnv

from scenarios.adapter.turn_based import PerAgent
from scenarios.adapter.world import World
from scenarios.core.vector import Infos, Step
from scenarios.talk import Talk, TalkError

NO_MEANING = -1
_OPEN_DRAWS, _MOST_DRAWS = 200, 100_000
_ANY_SCENE = 256  # meanings that fill a scene of a game that does not say how many distractors it has
_REDRAW_SEEDS = 2**24, 2**32  # above those of scoring


class TalkingWorld(World):
    """An episode is drawn again until every speaker's meaning is one of the kinds in `only`.

    With `targets`, it is drawn until one of `speakers` has one of those, and other kinds may appear beside
    it. Where `only` has too few kinds to fill a scene, some of `around` are offered with them.
    """

    def __init__(
        self,
        env: ParallelEnv | AECEnv,
        max_steps: int,
        talk: Talk,
        only: Collection[int] | None,
        around: Collection[int] = (),
        before_format_3: bool = False,
    ) -> None:
        super().__init__(env, max_steps, talk, before_format_3)
        self.talk, self._before_format_3 = talk, before_format_3
        self._only = set(range(len(talk.kinds)) if only is None else only)
        self._offered = self._filled_up(self._only, around, seed=0)
        self.has_strayed = False  # whether the game has ever drawn a meaning outside `only`
        self.targets: Collection[int] | None = None
        self.speakers: Collection[int] = talk.symbols
        roles = [(talk.symbols.get(seat), talk.answers.get(seat)) for seat in range(self.num_envs)]
        self.agents_alike &= all(role == roles[0] for role in roles)

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, Infos]:
        offered = self._offered
        for attempt, drawn in enumerate(itertools.islice(_seeds(seed), _MOST_DRAWS)):
            # A game may draw its distractors from what it is offered, so rare targets are favoured last.
            if self.targets is not None and attempt == _OPEN_DRAWS:
                offered = self._offer_of(self.targets, seed)
            observations, infos = self._reset_game(drawn, {"meanings": list(offered)})
            self.meanings = [self._meaning(seat, infos) for seat in range(self.num_envs)]
            if self._is_allowed():
                break
        else:
            raise TalkError(
                f"In {_MOST_DRAWS:,} episodes, the game never kept to the meanings {reprlib.repr(offered)}. "
                'Draw meanings from the options["meanings"] of reset, and declare in '
                'metadata["talk"]["attributes"] only those that can occur.'
            )
        self.listeners = [self._listener(seat, infos) for seat in range(self.num_envs)]
        self.turns_spoken = dict.fromkeys(self.talk.symbols, 0)
        rows, arrays = self._begin(observations, infos)
        return rows, arrays | {"meaning": np.array(self.meanings), "listener": np.array(self.listeners)}

    def step(self, actions: np.ndarray) -> Step:
        for seat, turns in self.turns_spoken.items():
            self.turns_spoken[seat] += seat in self.playing and turns != self.talk.steps
        was_finished, result = self.finished, super().step(actions)
        # Where the game was cut short, it had no last step in which to say.
        if self.finished and not was_finished and np.isnan(self.successes).all():
            if not self.env.agents or self.steps < self._max_steps:
                raise TalkError(
                    'A game with metadata["talk"] must say whether it was won. Put "success", '
                    "true or false, in an agent's info at the last step."
                )
            self.successes[:] = result[-1]["success"][:] = 0
        return result

    def counted(self) -> list[int]:
        """The speakers whose meanings this episode was drawn for."""
        wanted = self._only if self.targets is None else self.targets
        return [seat for seat in self.speakers if self.meanings[seat] in wanted]

    def _seats_in_actions(self) -> list[int]:
        is_over = [self.turns_spoken.get(seat, 0) == self.talk.steps for seat in range(self.num_envs)]
        return [self.actions.after_speech(seat) if over else seat for seat, over in enumerate(is_over)]

    def _offer_of(self, targets: Collection[int], seed: int | None) -> list[tuple[int, ...]]:
        """The meanings to offer once open draws have missed the `targets` many times."""
        if self._before_format_3:  # such a run's scenes are of its targets alone, if they can fill one
            with suppress(Exception):
                self._reset_game(seed, {"meanings": self._filled_up(targets, (), seed)})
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

    def _is_allowed(self) -> bool:
        keeps_to_kinds = all(kind in self._only or kind == NO_MEANING for kind in self.meanings)
        self.has_strayed |= not keeps_to_kinds
        return keeps_to_kinds and bool(self.counted())

    def _meaning(self, seat: int, infos: PerAgent) -> int:
        agent, kinds = self.agents[seat], self.talk.kinds
        meaning = (infos.get(agent) or {}).get("meaning", ...)
        if seat not in self.talk.symbols or meaning is None:
            return NO_MEANING
        if (kind := kinds.number(meaning)) is None:
            found = 'has no "meaning"' if meaning is ... else f'has the "meaning" {reprlib.repr(meaning)}'
            raise TalkError(
                f'The info that reset gives {agent} {found}. Give a value for each of metadata["talk"]'
                f'["attributes"], from {kinds.meanings[0]} to {kinds.meanings[-1]}.'
            )
        return kind

    def _listener(self, seat: int, infos: PerAgent) -> int:
        """The seat that `seat` addresses.

        It is the one that its info names, or the next that answers, or that does not speak, or the next.
        """
        named = (infos.get(self.agents[seat]) or {}).get("listener")
        if named is not None:
            if named not in self.agents:
                raise TalkError(
                    f'The info of {self.agents[seat]} has the "listener" {reprlib.repr(named)}. '
                    f"Name one of the agents: {reprlib.repr(self.agents)}."
                )
            return self.agents.index(named)
        others = [(seat + offset) % self.num_envs for offset in range(1, self.num_envs)]
        return min(others, key=lambda other: (other not in self.talk.answers, other in self.talk.symbols))

    def _as_success(self, success: Any, agent: Any) -> bool:
        if np.size(success) != 1 or success not in (0, 1):
            raise TalkError(
                f'The "success" in the info of {agent} is {reprlib.repr(success)}. Make it true or false.'
            )
        return bool(success)


def _seeds(first: int | None) -> Iterator[int | None]:
    """A game may make its generator anew at each reset, so a second draw needs a seed of its own."""
    yield first
    random = np.random.default_rng(first)
    while True:
        yield int(random.integers(*_REDRAW_SEEDS))
