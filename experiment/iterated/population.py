"""Who is in a generation, who meets whom, and who is new. A lineage is a population of one."""

import numpy as np

from analysis.core.errors import InputError
from experiment.core.seeds import EVALUATION_SEED, derive_seed
from experiment.files.edge_files import Edges
from experiment.iterated.settings import GRAPHS, PopulationSettings

_MOST_TEACHERS = 4  # of a newcomer


class Population:
    """Pairs are arrays [pairs, 2] of members' numbers. The first of a pair has the speakers' side."""

    def __init__(self, settings: PopulationSettings, seed: int) -> None:
        self.size, self._settings, self._seed = settings.population, settings, seed
        members = np.arange(self.size)
        self._islands = settings.islands if settings.graph == "islands" else 1
        if self.size // self._islands < 2 <= self.size or (self.size > 1 and self.size % self._islands):
            raise InputError(
                f"{self.size} agents do not make {self._islands} equal islands of 2 or more. "
                "Change --population or --islands."
            )
        self._edges: np.ndarray | None = None  # in both directions; None where every pair may meet
        if settings.graph == "ring":
            self._edges = _both_ways(np.c_[members, np.roll(members, 1)])
        elif settings.graph == "star":
            self._edges = _both_ways(np.c_[0 * members[1:], members[1:]])
        elif settings.edges or settings.graph not in GRAPHS:
            self._edges = _both_ways(_checked(settings.edges, self.size))
        if len(settings.member_rates) not in (0, self.size):
            raise InputError(
                f"--member-rates needs a rate for each of the {self.size} agents. Give that many."
            )

    def weights(self, generation: int) -> np.ndarray:
        """[members, members]: how often each pair meets, up to a factor. One alone has only itself."""
        if self.size == 1:
            return np.ones((1, 1))
        if self._edges is not None:
            weights = np.zeros((self.size, self.size))
            weights[tuple(self._edges.T)] = 1
            return weights
        locals_, contact = self.size // self._islands, self._contact(generation)
        island = np.arange(self.size) // locals_
        home = (1 - contact) / (locals_ - 1) * (1 - np.eye(self.size))
        return np.where(island[:, None] == island, home, contact / max(1, self.size - locals_))

    def have_met(self, generation: int) -> np.ndarray:
        """[members, members]: whether their places have been joined, up to this generation."""
        return self.weights(1) + self.weights(generation) > 0

    def spread(self, generation: int, count: int) -> np.ndarray:
        """`count` pairs to score, shared among the graph's edges by their weights."""
        # Even steps through the edges in order would meet the same few listeners again and again.
        order = np.random.default_rng(EVALUATION_SEED).permutation(self.size**2)
        chosen = order[_in_proportion(self.weights(generation).ravel()[order], count, 0.5)]
        return np.stack(np.divmod(np.sort(chosen), self.size), 1)

    def pairs(self, generation: int, count: int, self_play: float, seed: int) -> np.ndarray:
        """About `count` pairs for one update. A member is in equally many at each draw, so networks stack."""
        members, random = np.arange(self.size), np.random.default_rng([seed, 0])
        in_a_round = self.size if self._edges is None else len(self._edges)
        rounds = max(1, round((1 - self_play) * count / in_a_round))
        each_alone = self_play / (1 - self_play) * rounds * in_a_round / self.size
        alone = np.tile(members, max(round(each_alone), self_play > 0))
        if self._edges is not None:
            met = np.tile(self._edges, (rounds, 1))
        else:  # in a round, everybody speaks to the member so many islands, and so many places, further on
            locals_ = self.size // self._islands
            is_abroad = random.random((rounds, 1)) < self._contact(generation)
            islands = is_abroad * random.integers(1, max(2, self._islands), (rounds, 1))
            places = random.integers(1 - is_abroad, locals_)
            others = (members // locals_ + islands) % self._islands * locals_ + (members + places) % locals_
            met = np.c_[np.tile(members, rounds), others.ravel()]
        return np.r_[np.c_[alone, alone], met]

    def newcomers(self, generation: int) -> list[int]:
        """The members that a generation replaces: the oldest, and at first in a random order."""
        if generation == 1:
            return list(range(self.size))
        turnover = self._settings.turnover
        count = max(1, round(turnover * self.size)) if turnover else 0
        order = np.random.default_rng(derive_seed(self._seed, "turnover")).permutation(self.size)
        return sorted(order.take((generation - 2) * count + np.arange(count), mode="wrap").tolist())

    def teachers(self, generation: int, member: int) -> list[int]:
        """A newcomer's teachers: neighbours, drawn by weight. Repeats give all newcomers equally many."""
        weights = self.weights(generation)
        count = min(_MOST_TEACHERS, int((weights > 0).sum(1).max()))
        random = np.random.default_rng(derive_seed(self._seed, "teachers", generation, member))
        order = random.permutation(self.size)
        return order[_in_proportion(weights[member, order], count, random.random())].tolist()

    def _contact(self, generation: int) -> float:
        return (
            self._settings.contact if self._islands > 1 and generation >= self._settings.contact_from else 0
        )


def _checked(edges: Edges, size: int) -> np.ndarray:
    for first, second in edges:
        for agent in {first, second} - set(range(size)):
            raise InputError(
                f"The edge {first} {second} names the unknown agent {agent}. With --population {size}, "
                f"agents are numbered from 0 to {size - 1}."
            )
        if first == second:
            raise InputError(f"The edge {first} {second} joins an agent to itself. Use --self-play for that.")
    for agent in sorted(set(range(size)).difference(*edges)):
        raise InputError(f"Agent {agent} is alone in the graph. Give it an edge, or lower --population.")
    return np.array(edges)


def _both_ways(edges: np.ndarray) -> np.ndarray:
    return np.unique(np.r_[edges, edges[:, ::-1]], axis=0)


def _in_proportion(weights: np.ndarray, count: int, offset: float) -> np.ndarray:
    """`count` places in `weights`, at even steps through their running total."""
    return weights.cumsum().searchsorted((np.arange(count) + offset) / count * weights.sum(), "right")
