"""Many worlds as one SuperSuit vector environment, in this process or in workers.

Row = world x agents + agent. However the worlds are divided, the result behaves the same:

- `reset(seed=s)` seeds world i with s + i. SuperSuit's own workers would repeat seeds.
- Done flags are bool, and infos are one dict per row.
- A finished world restarts in the same step, and leaves `terminal_observation` in its rows' infos.
- `close()` closes every world.
"""

import contextlib
import signal
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import supersuit
from gymnasium.vector import VectorEnv
from pettingzoo import ParallelEnv
from supersuit.vector import ConcatVecEnv, ProcConcatVec
from supersuit.vector.multiproc_vec import decompress_info

Member = Callable[[], VectorEnv]


def vectorise_blocks(make_block: Callable[[int], VectorEnv], worlds: int, workers: int = 0) -> VectorEnv:
    """One block per process. `make_block(n)` makes a vector environment of n worlds."""
    return _join([[(partial(make_block, share), share)] for share in _shares(worlds, workers)], workers)


def vectorise_pettingzoo(make_env: Callable[[], ParallelEnv], worlds: int, workers: int = 0) -> VectorEnv:
    """One PettingZoo environment per world. Its agents must have equal spaces."""
    member = partial(_as_member, make_env)
    return _join([[(member, 1)] * share for share in _shares(worlds, workers)], workers)


def _as_member(make_env: Callable[[], ParallelEnv]) -> VectorEnv:
    return supersuit.pettingzoo_env_to_vec_env_v1(make_env())


def _shares(worlds: int, workers: int) -> list[int]:
    return [len(share) for share in np.array_split(np.arange(worlds), min(max(workers, 1), worlds))]


def _join(groups: list[list[tuple[Member, int]]], workers: int) -> VectorEnv:
    """Each group is one process's members, with the number of worlds in each."""
    if workers == 0:
        return _Joined(groups[0])
    constructors, worlds = [], 0
    for worker, group in enumerate(groups):
        # ProcConcatVec adds the worker's number to the seed, so take it off again.
        constructors.append(partial(_start_worker, group, worlds - worker))
        worlds += sum(size for _, size in group)
    make_member, size = groups[0][0]
    with contextlib.closing(make_member()) as example:
        rows = worlds * example.num_envs // size
        return _Workers(constructors, example.observation_space, example.action_space, rows, example.metadata)


def _start_worker(members: Sequence[tuple[Member, int]], seed_offset: int) -> VectorEnv:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent closes its workers
    return _Joined(members, seed_offset)


class _Joined(ConcatVecEnv):
    """Joins whole arrays, where SuperSuit's own class loops over rows."""

    def __init__(self, members: Sequence[tuple[Member, int]], seed_offset: int = 0) -> None:
        super().__init__([make for make, _ in members])
        self._seed_offsets = (seed_offset + np.cumsum([0] + [size for _, size in members[:-1]])).tolist()
        self._row_starts = np.cumsum([0] + [member.num_envs for member in self.vec_envs]).tolist()

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, Any]:
        results = [
            member.reset(seed=None if seed is None else seed + offset, options=options)
            for member, offset in zip(self.vec_envs, self._seed_offsets, strict=True)
        ]
        return np.concatenate([rows for rows, _ in results]), [info for _, infos in results for info in infos]

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Any]:
        results = [
            member.step(actions[start : start + member.num_envs])
            for member, start in zip(self.vec_envs, self._row_starts, strict=False)
        ]
        observations, rewards, terminated, truncated, infos = zip(*results, strict=True)
        return (
            np.concatenate(observations),
            np.concatenate(rewards),
            np.concatenate(terminated).astype(bool),
            np.concatenate(truncated).astype(bool),
            [info for member_infos in infos for info in member_infos],
        )


class _Workers(ProcConcatVec):
    pipes: list[Any]
    procs: list[Any]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, Any]:
        observations, infos_by_worker = super().reset(seed=seed, options=options)
        return observations, decompress_info(self.num_envs, self.idx_starts, infos_by_worker)

    def close(self) -> None:
        # SuperSuit's own message for closing is one that its workers do not understand.
        for pipe in self.pipes:
            with contextlib.suppress(OSError):
                pipe.send("close")
                pipe.send("terminate")
        for pipe, process in zip(self.pipes, self.procs, strict=True):
            process.join(self.graceful_shutdown_timeout)
            process.kill()
            pipe.close()
        self.pipes, self.procs = [], []
