"""A lineage's agents from Python: `experiment.load_agent` and `experiment.cross_play`."""

import copy
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from torch import Tensor, nn

from analysis.core.errors import InputError, check_choice
from analysis.core.spelling import read_word
from analysis.metrics.distributions import finite_array
from analysis.tables.sheets import column_name
from experiment.iterated import meetings
from experiment.iterated.lineage import UNIT, Lineage, member_role
from experiment.iterated.meanings import Meaning, as_array
from experiment.iterated.own_code import OwnCode
from experiment.iterated.scenario import Word
from scenarios.kinds import Kinds
from scenarios.talk import Talk


def load_agent(
    run: str | PathLike[str],
    generation: int | None = None,
    *,
    member: int = 0,
    allow_import: bool = False,
    allow_changed_code: bool = False,
    **parts: Any,
) -> "LoadedAgent":
    """The agent of a lineage's generation, by default the last, on the CPU. The run is not changed.

    In a population, it is the `member` with that number, from 0. If the game, learner, speaker or listener is
    your own, give it again among the `parts`, as in `speaker=Mine`, or let the run import it by name with
    `allow_import`. Your own `channel` is needed only to play episodes: for `cross_play`, and for `speak` if
    the speaker may hear something first. A part whose source has changed since training is refused,
    unless you `allow_changed_code`.
    """
    lineage = Lineage.open(Path(run), allow_import, OwnCode(parts, allow_changed_code, needs=()))
    return LoadedAgent(lineage, generation, member)


class LoadedAgent:
    """A trained agent that can speak and listen, as `load_agent` gives it.

    A meaning is a tuple of attribute values, by number or by name, or a kind's name, such as "red small".
    A dict or a data frame names its attributes too. Where a table's values are numbers, they stand for
    themselves, and not for places. A feature vector goes by its row in the file, and an image by its name.
    `speak` and `word_probabilities` also take vectors themselves, which need not be among the referents.
    A message is a sequence of symbols, or a word as a dictionary spells it, such as "1.1".
    """

    def __init__(
        self, lineage: Lineage, generation: int | None, member: int = 0, networks: nn.ModuleList | None = None
    ) -> None:
        """Without `networks`, they are loaded from the run's folder."""
        if member not in range(size := lineage.population.size):
            known = "one member, number 0" if size == 1 else f"the members 0 to {size - 1}"
            raise InputError(f"A generation of this run has {known}, so there is no member {member!r}.")
        self.member = int(member)
        self._scenario, self._is_of_role = lineage.scenario, lineage.is_of_role
        self.path: Path = lineage.folder.path
        self.generation: int = generation if generation and networks else lineage.record(generation)[UNIT]
        # One network that plays every seat, or one for each seat. Changing them changes what the agent does.
        self.networks: nn.ModuleList = networks or lineage.load(self.generation, member_role(self.member))

    def __repr__(self) -> str:
        member = f", member={self.member}" if self.member else ""
        return f"LoadedAgent({str(self.path)!r}, generation={self.generation}{member})"

    def __deepcopy__(self, memo: dict[int, Any]) -> "LoadedAgent":
        twin = copy.copy(self)  # which shares the game
        twin.networks = copy.deepcopy(self.networks, memo)
        return twin

    def parameters(self, role: str = "both") -> list[nn.Parameter]:
        """The weights that learn, as in torch: all, or those of the "speaker" or the "listener"."""
        keys = self.state_dict(role)
        return [weight for key, weight in self.networks.named_parameters() if key in keys]

    def state_dict(self, role: str = "both") -> dict[str, Tensor]:
        """The weights by name, as in torch: all, or those of the "speaker" or the "listener"."""
        check_choice("role", role, ["both", "speaker", "listener"])
        return {key: each for key, each in self.networks.state_dict().items() if self._is_of_role(key, role)}

    def load_state_dict(self, state: Mapping[str, Tensor], strict: bool = True) -> None:
        """Take these weights, as in torch."""
        self.networks.load_state_dict(state, strict)

    @property
    def meanings(self) -> list[tuple[int, ...]]:
        """Every meaning of the game, with the last attribute changing fastest."""
        kinds = as_array(range(len(self._talk.kinds))).tolist()
        return Meaning.each(self._talk.kinds, kinds, self._talk.kinds.as_written(kinds))

    def speak(self, meanings: Iterable[Any]) -> list[Word]:
        """The greedy word for each of the `meanings`, as a tuple of symbols."""
        meanings = _listed(meanings, "meanings")
        if (vectors := self._vectors(meanings)) is not None:
            return self._scenario.name_vectors(self.networks, vectors)
        return self._scenario.speak(self.networks, self._kinds(meanings))

    def word_probabilities(self, meanings: Iterable[Any] | None = None) -> np.ndarray:
        """The probability of each word of one symbol: [meanings, vocabulary]. By default, all meanings."""
        meanings = _listed(self.meanings if meanings is None else meanings, "meanings")
        if not meanings:
            raise InputError("There are no meanings. Give one or more, or None for all.")
        if (vectors := self._vectors(meanings)) is not None:
            return self._scenario.probabilities_for_vectors(self.networks, vectors)
        return self._scenario.word_probabilities(self.networks, self._kinds(meanings))

    def sample(self, meanings: Iterable[Any], count: int = 100) -> list[list[Word]]:
        """For each of the `meanings`, so many messages, each sampled in an episode of its own."""
        if not (isinstance(count, Integral) and 1 <= count <= 100_000):
            raise InputError(f"Sample from 1 to 100,000 messages for each meaning, and not {count!r}.")
        episodes = max(2, int(count))
        return [
            self._scenario.sample(self.networks, episodes, kind)[1][:count] for kind in self._kinds(meanings)
        ]

    def listen(self, messages: Iterable[Any], candidates: Iterable[Any] | None = None) -> np.ndarray:
        """The probability that each message means each candidate: [messages, candidates].

        By default, all meanings.
        """
        kinds = as_array(range(len(self._talk.kinds))) if candidates is None else self._kinds(candidates)
        rows = messages.to_numpy() if isinstance(messages, pd.DataFrame) else messages
        words = [self.read_word(message) for message in _listed(rows, "messages")]
        if not len(kinds):
            raise InputError("There are no candidates. Give one meaning or more, or None for all.")
        beliefs = self._scenario.listen(
            self.networks, words or self._scenario.speak(self.networks, [0]), kinds
        )
        if beliefs is None:
            raise InputError(
                "This agent gives no answer to a message alone. A whole policy gives one only if it has "
                'metadata["talk"]["answer"], and a BatchedGame only with one message, from which one choice '
                "names or picks the target. See what it understands with experiment.cross_play."
            )
        return softmax(beliefs[: len(words)].astype(float), axis=1)

    @property
    def _talk(self) -> Talk:
        if self._scenario.talk is None:
            raise InputError(f'The game of {self.path} has no metadata["talk"], so its agents have no words.')
        return self._scenario.talk

    def _vectors(self, meanings: list[Any]) -> np.ndarray | None:
        """[meanings, size], if they are given as vectors, and not by row or by name."""
        referents = self._scenario.referents
        if referents is None or referents.vectors is None or referents.has_pixels or not meanings:
            return None
        size, rows = referents.vectors.shape[1], [_coordinates(each, referents.axes) for each in meanings]
        if not any(
            isinstance(row, list) and (len(row) > 1 or isinstance(row[0], float)) for row in rows if row
        ):
            return None
        if any(isinstance(value, str) for row in rows if isinstance(row, list) for value in row):
            return None  # a name in several parts
        vectors = finite_array(rows, "vectors", ("meanings", "size"))
        if vectors.shape[1] != size:
            raise InputError(f"A vector of this game has {size} numbers, and not {vectors.shape[1]}.")
        return vectors

    def _kinds(self, meanings: Iterable[Any]) -> list[int]:
        kinds, found = self._talk.kinds, []
        for meaning in _listed(meanings, "meanings"):
            if isinstance(meaning, Meaning) and meaning.kinds is kinds:
                found.append(meaning.kind)
                continue
            values = _in_order(meaning, kinds)
            if (kind := kinds.find(values if isinstance(values, list) else [values])) is None:
                first, last = kinds.as_written([0, len(kinds) - 1])
                raise InputError(
                    f"{reprlib.repr(meaning)} is not a meaning of this game. Give a list of tuples from "
                    f"{first} to {last}, or of names such as {kinds.name(0)!r}."
                )
            found.append(kind)
        return found

    def read_word(self, message: Any) -> Word:
        """A message as a tuple of symbols. Refuses one that this game cannot send."""
        talk = self._talk
        spelling = talk.vocabulary, talk.silence, self._scenario.alphabet
        word = read_word(message, *spelling) if isinstance(message, str) else _plain(message)
        step = talk.vocabularies(min(talk.symbols))
        if not isinstance(word, list | tuple) or not all(
            symbol in range(step[place % len(step)]) for place, symbol in enumerate(word)
        ):
            raise InputError(
                f"{reprlib.repr(message)} is not a message of this game. Give a list of messages, each a "
                f"sequence of symbols from 0 to {talk.vocabulary - 1}."
            )
        longest = talk.steps * len(step) if talk.steps else None
        if longest and (len(word) > longest or (len(word) < len(step) and talk.silence is None)):
            raise InputError(
                f"{reprlib.repr(message)} has {len(word)} symbols, but a word here has {longest}."
            )
        return tuple(map(int, word))


def cross_play(
    agents: Mapping[str, LoadedAgent] | Sequence[LoadedAgent], episodes: int = 1000
) -> pd.DataFrame:
    """Success on all kinds with each agent as the speaker (rows) and each as the listener (columns).

    The agents may come from different runs and learners, and play by the rules of the first one's game.
    """
    named: Mapping[Any, LoadedAgent] = agents if isinstance(agents, Mapping) else dict(enumerate(agents))
    if not named or not all(isinstance(agent, LoadedAgent) for agent in named.values()):
        raise InputError("Give a list or a dict of agents, each from experiment.load_agent.")
    if not 2 <= episodes <= 100_000:
        raise InputError(f"Cross-play takes from 2 to 100,000 episodes, not {episodes}.")
    first = next(iter(named.values()))
    for other in named.values():
        if _interface(other) != _interface(first):
            raise InputError(
                f"{first.path} and {other.path} cannot play together: their games differ in meanings, "
                "observations, actions or speech. Choose runs of one game, with its attributes in one order."
            )
    success = meetings.cross_play(first._scenario, [agent.networks for agent in named.values()], episodes)
    return pd.DataFrame(
        success, pd.Index(list(named), name="speaker"), pd.Index(list(named), name="listener")
    )


def _interface(agent: LoadedAgent) -> tuple:
    talk, task = agent._talk, agent._scenario.task
    kinds: list[Any] = [list(talk.kinds.names.items()), len(talk.kinds)]  # in order, as networks read them
    if (referents := agent._scenario.referents) is not None and referents.vectors is not None:
        # Images are known by their names, since two machines may round their vectors differently.
        if referents.pictures is not None:
            model = None if referents.has_pixels else agent._scenario.settings.referent.image_model
            kinds += [referents.titles, model]
        else:
            kinds.append(np.unique(referents.vectors, axis=0).astype(float).tobytes())
    return kinds, talk.sizes, talk.symbols, talk.steps, task.observation_size, type(task), task.actions.sizes


def _in_order(meaning: Any, kinds: Kinds) -> Any:
    """A meaning's values. They go by name where a row, a dict or a named tuple names any attribute."""
    labelled = meaning._asdict() if hasattr(meaning, "_asdict") else meaning
    if not isinstance(labelled, Mapping | pd.Series):
        return _plain(meaning)
    values = {column_name(str(key)): _plain(value) for key, value in labelled.items()}
    for naming in kinds, kinds.numbered or kinds:
        if not values.keys().isdisjoint(names := list(map(column_name, naming.names))):
            return list(map(values.get, names))
    return list(values.values())


def _coordinates(meaning: Any, axes: list[str]) -> Any:
    """A vector's numbers. They go by name where a row or a dict names every axis."""
    if not isinstance(meaning, Mapping | pd.Series):
        return _plain(meaning)
    values = {column_name(str(key)): _plain(value) for key, value in meaning.items()}
    if not values.keys() & set(axes):
        return list(values.values())
    if missing := [axis for axis in axes if axis not in values]:
        raise InputError(
            f"A vector names some of its axes, but not {missing[0]!r}. Name all of {axes}, or none."
        )
    return [values[axis] for axis in axes]


def _listed(batch: Any, name: str) -> list[Any]:
    if isinstance(batch, str) or not isinstance(batch, Iterable):
        raise InputError(f"Give the {name} as a list, even if there is one: [{batch!r}].")
    return batch.to_dict("records") if isinstance(batch, pd.DataFrame) else list(batch)


def _plain(value: Any) -> Any:
    """Arrays and tensors as lists and numbers."""
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.tolist() if hasattr(value, "tolist") else value
