"""The agents as a `BatchedGame` sees them. They hold no network: each call that needs one is handed on."""

import copy
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from scenarios.batched.scenes import Scenes
from scenarios.core.checks import check_count
from scenarios.core.errors import WorldError


@dataclass
class Move:
    """A call of `say`, `choose` or `pick`. Every episode of a game has the same moves, in the same order."""

    number: int
    role: str
    to: str | None  # who hears it, if it is a message
    choices: tuple[int, ...]  # in each part of it, if it is an answer
    picks: bool  # whether those choices are the scene's candidates
    seen: int  # how many features the role has been shown so far
    heard: tuple[int, ...]  # the numbers of the messages that it has heard
    said: tuple[int, ...]  # and of those that it has said
    has_answer: bool  # whether the game says what is right


class Inputs(NamedTuple):
    """What a move acts on. An array has a row for each episode, or only for each scene."""

    seen: list[np.ndarray]  # each [rows, features]
    candidates: np.ndarray | None = None  # [scenes, candidates, features]
    answer: np.ndarray | None = None  # [episodes, parts]


class Pick(NamedTuple):
    """What `Player.pick` gives."""

    is_target: np.ndarray  # [episodes]
    meanings: np.ndarray  # [episodes, attributes]: those of the candidate that was picked


@dataclass(frozen=True)
class Outcome:
    """Each array is [episodes]."""

    rewards: dict[str, np.ndarray]  # by role
    success: np.ndarray
    shares_reward: bool  # whether the game gave one reward for everybody


# Makes a move in every episode. A message is [episodes, length], with -1 after a word, and an answer
# [episodes, parts].
Act = Callable[[Move, Inputs], np.ndarray]


class Player:
    """One role, in all episodes of a batch at once. It knows only what it has seen, heard and said."""

    def __init__(self, role: str, table: "Table") -> None:
        self.role, self._table = role, table
        self._seen, self._heard, self._said = list[np.ndarray](), list[int](), list[int]()

    def see(self, values: Any, *counts: int) -> None:
        """Show the player `values` [episodes] or [episodes, columns].

        Real numbers are shown as they are. Whole numbers are categories, with a count for each column;
        without `counts`, they are meanings.
        """
        if values is self._table.meanings and not counts:
            self._table.informed.append(self.role)
            self._seen.append(self._table.scenes.target_features)
        else:
            self._seen.append(self._table.features(values, counts, f"{self.role}.see"))

    def say(self, to: "Player") -> np.ndarray:
        """Send a message through the channel. Returns the words [episodes, length], with -1 after each."""
        if not isinstance(to, Player) or to is self:
            raise WorldError(f"{self.role}.say needs another player, as in say(to=agents['receiver']).")
        move, words = self._move(to=to.role)
        self._said.append(move.number)
        to._heard.append(move.number)
        return words

    def choose(self, *counts: int, answer: Any = None) -> np.ndarray:
        """Choose a value below each of the `counts`. Returns [episodes, len(counts)].

        The right `answer` has that shape. It decides success, and --feedback reward never trains on it.
        """
        for count in counts or [None]:
            check_count(f"Each count of {self.role}.choose", count, 2, 100_000)
        if answer is not None:
            answer = self._table.categories(answer, counts, f"The answer of {self.role}.choose")
        return self._move(choices=counts, answer=answer)[1]

    def pick(self) -> Pick:
        """Choose among the game's `candidates`: the target and its distractors, in a random order."""
        scenes = self._table.scenes
        if not scenes.game.candidates:
            raise WorldError(
                f"{self.role}.pick needs candidates. Give the class a rule, as in candidates = 5."
            )
        answer = np.tile(scenes.right_answers, (scenes.repeats, 1))
        places = self._move((scenes.game.candidates,), None, scenes.candidate_features, answer)[1][:, 0]
        picked = scenes.candidates[np.arange(len(places)) % len(scenes.candidates), places]
        return Pick(places == answer[:, 0], scenes.game.kinds.values_of(picked))

    def _move(
        self, choices: Any = (), to: str | None = None, candidates: Any = None, answer: Any = None
    ) -> tuple[Move, np.ndarray]:
        if not (self._seen or self._heard):
            raise WorldError(
                f"The {self.role} acts before it has seen or heard anything. Call its see first."
            )
        move = Move(
            number=len(self._table.moves),
            role=self.role,
            to=to,
            choices=tuple(map(int, choices)),
            picks=candidates is not None,
            seen=sum(each.shape[1] for each in self._seen),
            heard=tuple(self._heard),
            said=tuple(self._said),
            has_answer=answer is not None,
        )
        return move, self._table.make(move, Inputs(list(self._seen), candidates, answer))


@dataclass
class Table:
    """One batch of `scenes` being played. If a `script` of moves is given, the game must keep to it."""

    scenes: Scenes
    script: tuple[Move, ...] | None = None
    keeps_to_kinds: bool = False  # whether to refuse the sight of a meaning that the scenes may not hold
    moves: list[Move] = field(default_factory=list)
    informed: list[str] = field(default_factory=list)  # the roles that saw the target

    def __post_init__(self) -> None:
        self.kinds = np.concatenate([self.scenes.targets] * self.scenes.repeats)
        # In memory the episodes are last, as in what players choose. NumPy is slow along a short last axis.
        self.meanings = np.asfortranarray(self.scenes.game.kinds.values_of(self.kinds))
        self.meanings.flags.writeable = False
        self._players, self._right = dict[str, Player](), list[np.ndarray]()

    def __getitem__(self, role: str) -> Player:
        if not isinstance(role, str) or role == "success":
            raise WorldError(f"A role needs a name, as in agents['sender'], and not {role!r}.")
        if role not in self._players:
            self._players[role] = Player(role, self)
        return self._players[role]

    def play(self, act: Act) -> Outcome:
        self._act = act
        # A copy, so that what a game keeps in its attributes reaches no other batch.
        returned = copy.copy(self.scenes.game).play(self.meanings, self, self.scenes.random)
        if self.script and len(self.moves) < len(self.script):
            raise self._off_script()
        outcome = self._outcome(returned)
        del self._act, self._players  # in a cycle with the table, which would keep every array for longer
        return outcome

    def make(self, move: Move, inputs: Inputs) -> np.ndarray:
        if self.script and self.script[move.number : move.number + 1] != (move,):
            raise self._off_script()
        self.moves.append(move)
        chosen = self._act(move, inputs)
        if inputs.answer is not None:
            self._right.append((chosen == inputs.answer).all(1))
        return chosen

    def features(self, values: Any, counts: tuple[int, ...], call: str) -> np.ndarray:
        """[episodes, features], one-hot in each column of categories."""
        kinds, values = self.scenes.game.kinds, np.asarray(values)
        if values.dtype.kind in "fb" and not counts:
            return self._by_episode(values, f"What {call} was given", columns=True).astype(np.float32)
        counts = counts or kinds.attributes
        values = self.categories(values, counts, f"What {call} was given")
        if self.keeps_to_kinds and counts == kinds.attributes and len(counts) > 1:
            self._check_kinds(values, call)
        return np.hstack(
            [np.eye(n, dtype=np.float32)[each] for n, each in zip(counts, values.T, strict=True)]
        )

    def categories(self, values: Any, counts: tuple[int, ...], subject: str) -> np.ndarray:
        """`values` as [episodes, len(counts)], each column below its count."""
        if values is self.meanings and counts == self.scenes.game.kinds.attributes:
            return values
        values = self._by_episode(values, subject, columns=True)
        fits = values.dtype.kind in "iub" and values.shape[1] == len(counts)
        if not (fits and values.min() >= 0 and (values < counts).all()):
            raise WorldError(
                f"{subject} must be whole numbers from 0, with a column below each of the counts {counts}. "
                f"It has {values.shape[1]} of {values.dtype}, from {values.min()} to {values.max()}."
            )
        return values.astype(int, copy=False)

    def _check_kinds(self, meanings: np.ndarray, call: str) -> None:
        kinds = self.scenes.game.kinds
        numbers = [kinds.number(each) for each in np.unique(meanings, axis=0)]
        if not self.scenes.only.holds(np.array([each for each in numbers if each is not None], int)).all():
            raise WorldError(
                f"{call} was given a meaning that is withheld from training. Take other meanings from those "
                "that play gets, as in meanings[rng.permutation(len(meanings))], or use pick."
            )

    def _outcome(self, returned: Any) -> Outcome:
        shared, roles = not isinstance(returned, Mapping), list(dict.fromkeys(m.role for m in self.moves))
        if not shared and not set(roles) <= set(returned) <= {*self._players, "success"}:
            raise WorldError(f"play returned rewards for {list(returned)}. Give one for each of {roles}.")
        if shared:
            rewards = dict.fromkeys(roles, self._by_episode(returned, "The reward of play"))
        else:
            rewards = {
                name: self._by_episode(each, f"The {name}'s reward") for name, each in returned.items()
            }
        if "success" in rewards:
            success = rewards.pop("success")
        elif self._right:
            success = reduce(np.logical_and, self._right)
        else:
            success = np.asarray(returned)
        if success.dtype != bool:
            raise WorldError(
                "play does not say which episodes are a success. Give choose an answer, or return booleans, "
                'or a dict with booleans as its "success".'
            )
        return Outcome(
            {role: each.astype(float, copy=False) for role, each in rewards.items()}, success, shared
        )

    def _by_episode(self, values: Any, subject: str, columns: bool = False) -> np.ndarray:
        array, episodes = np.asarray(values), self.scenes.episodes
        wanted = f"an array [episodes{', columns' * columns}] of finite numbers, here of {episodes} episodes"
        if array.dtype.kind not in "fiub":
            raise WorldError(f"{subject} is {reprlib.repr(values)}. It must be {wanted}.")
        if array.shape[:1] != (episodes,) or not array.size or (array.ndim > 1 and not columns):
            raise WorldError(f"{subject} has the shape {list(array.shape)}. It must be {wanted}.")
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise WorldError(f"{subject} holds NaN or infinity. It must be {wanted}.")
        return array.reshape(episodes, -1) if columns else array

    def _off_script(self) -> WorldError:
        return WorldError(
            f"{self.scenes.game.name}.play must make the same calls of see, say, choose and pick in every "
            "batch, since each has a network. Let only their arrays differ, with np.where."
        )
