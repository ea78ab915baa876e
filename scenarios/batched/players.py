"""The agents as a `BatchedGame` sees them. They hold no network: each call that needs one is handed on."""

import copy
import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from scenarios.batched.scenes import Scenes
from scenarios.core.checks import check_count
from scenarios.core.errors import WorldError

Names = tuple[str, ...]  # of some categories. Empty if they have only numbers


@dataclass
class Move:
    """A call of `say`, `choose` or `pick`. Every episode of a game has the same moves, in the same order."""

    number: int
    role: str
    to: str | None  # who hears it, if it is a message
    choices: tuple[int, ...]  # in each part of it, if it is an answer
    names: tuple[Names, ...]  # of those choices
    picks: bool  # whether those choices are the scene's candidates
    vocabulary: int  # of a message, and 0 for an answer
    seen: int  # how many features the role has been shown so far, besides images
    images: tuple[int, ...]  # the size of each set of images that it has been shown
    context: tuple[Names, ...]  # of the categories in each column that it has been shown
    knows_meaning: bool  # whether it has been shown the target
    heard: tuple[int, ...]  # the numbers of the messages that it has heard
    said: tuple[int, ...]  # and of those that it has said
    has_answer: bool  # whether the game says what is right


class Inputs(NamedTuple):
    """What a move acts on. An array has a row for each episode, or only for each scene."""

    seen: list[np.ndarray]  # each [rows, features]. Sets of images come first, as `Scenes.sights` has them
    context: list[np.ndarray]  # each [episodes]: a column of the categories among those
    candidates: np.ndarray | None = None  # [scenes or 1, candidates, features]
    answer: np.ndarray | None = None  # [episodes, parts]


class Pick(NamedTuple):
    """What `Player.pick` gives."""

    is_target: np.ndarray  # [episodes]
    meanings: np.ndarray  # [episodes, attributes]: those of the candidate that was picked
    distance: np.ndarray | None  # [episodes]: from its vector to the target's, if the referents are vectors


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
        self._seen, self._images, self._heard, self._said = (list[Any]() for _ in range(4))
        self._context: list[tuple[Names, np.ndarray]] = []  # each column's names, and its values

    def see(self, values: Any, *counts: int | Sequence[str]) -> None:
        """Show the player `values` [episodes] or [episodes, columns].

        Real numbers are shown as they are. Whole numbers are categories, with a count for each column, or a
        list of the names that reports give them. Without `counts`, they are meanings.
        """
        table, call = self._table, f"{self.role}.see"
        if values is table.meanings and not counts:
            table.informed.append(self.role)
            (self._images if table.scenes.game.has_pixels else self._seen).extend(table.scenes.sights)
            return
        self._seen.append(table.features(values, tuple(map(_size, counts)), call))
        if counts:
            self._context += zip(map(_names, counts), np.reshape(values, (-1, len(counts))).T, strict=True)

    def say(self, to: "Player", vocabulary: int | None = None) -> np.ndarray:
        """Send a message through the channel. Returns the words [episodes, length], with -1 after each.

        `vocabulary` is the number of symbols for this message, in place of the game's.
        """
        if not isinstance(to, Player) or to is self:
            raise WorldError(f"{self.role}.say needs another player, as in say(to=agents['receiver']).")
        vocabulary = self._table.scenes.game.vocabulary if vocabulary is None else vocabulary
        check_count(f"The vocabulary of {self.role}.say", vocabulary, 2, 1000)
        move, words = self._move(to=to.role, vocabulary=int(vocabulary))
        self._said.append(move.number)
        to._heard.append(move.number)
        return words

    def forget(self) -> None:
        """Make the player forget all that it has heard and said. It still knows what it has seen.

        Its messages that then rest on inputs of one form come from one network, which cannot tell them apart.
        """
        self._heard, self._said = [], []

    def choose(self, *counts: int | Sequence[str], answer: Any = None) -> np.ndarray:
        """Choose a value below each of the `counts`, which are as for `see`. Returns [episodes, len(counts)].

        The right `answer` has that shape. It decides success, and --feedback reward never trains on it.
        """
        sizes = tuple(map(_size, counts))
        for size in sizes or [None]:
            check_count(f"Each count of {self.role}.choose", size, 2, 100_000)
        if answer is not None:
            answer = self._table.categories(answer, sizes, f"The answer of {self.role}.choose")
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
        game, targets = scenes.game, self._table.kinds
        distance = game.referents.distances(picked, targets) if game.referents and game.has_vectors else None
        return Pick(places == answer[:, 0], game.kinds.values_of(picked), distance)

    def _move(
        self,
        choices: Any = (),
        to: str | None = None,
        candidates: Any = None,
        answer: Any = None,
        vocabulary: int = 0,
    ) -> tuple[Move, np.ndarray]:
        if not (self._seen or self._images or self._heard):
            raise WorldError(
                f"The {self.role} acts before it has seen or heard anything. Call its see first."
            )
        move = Move(
            number=len(self._table.moves),
            role=self.role,
            to=to,
            choices=tuple(int(_size(each)) for each in choices),
            names=tuple(map(_names, choices)),
            picks=candidates is not None,
            vocabulary=vocabulary,
            seen=sum(each.shape[1] for each in self._seen),
            images=tuple(each.shape[1] // 2 for each in self._images),
            context=tuple(names for names, _ in self._context),
            knows_meaning=self.role in self._table.informed,
            heard=tuple(self._heard),
            said=tuple(self._said),
            has_answer=answer is not None,
        )
        inputs = Inputs(self._images + self._seen, [own for _, own in self._context], candidates, answer)
        return move, self._table.make(move, inputs)


def _names(count: Any) -> Names:
    return tuple(map(str, count)) if isinstance(count, list | tuple) else ()


def _size(count: Any) -> Any:
    return len(count) if isinstance(count, list | tuple) else count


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

    def per_scene(self, values: Any) -> np.ndarray:
        """Random `values` [episodes, ...] that are equal in the episodes which repeat one scene.

        Training compares those episodes with each other, so it learns faster where they differ only in play.
        """
        return np.asarray(values)[np.tile(self.scenes.places, self.scenes.repeats)]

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
        if not counts and self.scenes.game.has_vectors:
            raise WorldError(
                f"{call} was given other meanings than those of play, but agents see vectors or images, and "
                "not labels. To show categories, give their counts, as in see(task, 3)."
            )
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
        returned, stated = returned if _is_pair(returned) else (returned, None)
        shared, roles = not isinstance(returned, Mapping), list(dict.fromkeys(m.role for m in self.moves))
        if not shared and not set(roles) <= set(returned) <= {*self._players, "success"}:
            raise WorldError(f"play returned rewards for {list(returned)}. Give one for each of {roles}.")
        if shared:
            rewards = dict.fromkeys(roles, self._by_episode(returned, "The reward of play"))
        else:
            rewards = {
                name: self._by_episode(each, f"The {name}'s reward") for name, each in returned.items()
            }
        if stated is not None:
            success = self._by_episode(stated, "The success of play")
        elif "success" in rewards:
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


def _is_pair(returned: Any) -> bool:
    """Whether `play` returned its rewards and its success."""
    return isinstance(returned, tuple) and len(returned) == 2 and np.ndim(returned[1]) == 1
