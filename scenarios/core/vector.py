"""Many worlds as one SuperSuit vector environment, in this process or in workers.

Row = world x agents + agent. However the worlds are divided, the result behaves the same:

- `reset(seed=s)` seeds world i with s + i. SuperSuit's own workers would repeat seeds.
- Done flags are bool, and infos are arrays over the rows.
- A finished world may restart in the same step. The info `final_obs` is what every row's step led to, before
  any restart, and `success` is NaN where it is unknown.
- `close()` closes every world.
"""

import contextlib
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from pettingzoo import ParallelEnv
from supersuit.vector import ConcatVecEnv, MarkovVectorEnv, ProcConcatVec

from scenarios.core.errors import WorkerLost
from scenarios.core.workers import deaf_to_ctrl_c, follow_parent

Member = Callable[[], VectorEnv]
Infos = dict[str, np.ndarray]
Step = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Any]
_SECONDS_TO_CLOSE = 5


def vectorise_blocks(make_block: Callable[[int], VectorEnv], worlds: int, workers: int = 0) -> VectorEnv:
    """One block per process. `make_block(n)` makes a vector environment of n worlds."""
    if workers == 0:
        return _Joined(partial(make_block, worlds))
    constructors = [
        # ProcConcatVec adds the worker's number to the seed, so take it off again.
        partial(_start_worker, partial(make_block, len(share)), int(share[0]) - worker)
        for worker, share in enumerate(np.array_split(np.arange(worlds), min(workers, worlds)))
    ]
    with contextlib.closing(make_block(1)) as example:
        rows = worlds * example.num_envs
        return _Workers(constructors, example.observation_space, example.action_space, rows, example.metadata)


def vectorise_pettingzoo(
    make_env: Callable[[], ParallelEnv], worlds: int, workers: int = 0, opening: Sequence[str] = ()
) -> VectorEnv:
    """One PettingZoo environment per world. Its agents must have equal spaces.

    `opening` names the infos of a reset to pass on.
    """
    return vectorise_blocks(partial(_Joined, partial(_OneWorld, make_env, opening)), worlds, workers)


class _OneWorld(VectorEnv):
    """SuperSuit's view of one PettingZoo environment, with its infos as arrays."""

    def __init__(self, make_env: Callable[[], ParallelEnv], opening: Sequence[str]) -> None:
        self._env, self._opening = MarkovVectorEnv(make_env()), opening
        for name in ("num_envs", "observation_space", "action_space", "metadata", "render_mode"):
            setattr(self, name, getattr(self._env, name))

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, Infos]:
        observations, infos = self._env.reset(seed, options)
        return observations, {name: np.array([info[name] for info in infos]) for name in self._opening}

    def step(self, actions: np.ndarray) -> Step:
        observations, rewards, terminated, truncated, infos = self._env.step(actions)
        final = observations
        if "terminal_observation" in infos[0]:
            final = np.array([info["terminal_observation"] for info in infos])
        successes = np.array([bool(i["success"]) if "success" in i else np.nan for i in infos], np.float32)
        arrays = {"final_obs": final, "success": successes}
        return observations, rewards, terminated.astype(bool), truncated.astype(bool), arrays

    def render(self) -> Any:
        return self._env.render()

    def close(self, **unused: Any) -> None:
        self._env.close()


def _start_worker(make_block: Member, seed_offset: int) -> VectorEnv:
    follow_parent()
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end silently on answering a parent that has gone
    return _InWorker(make_block, 1, seed_offset)


class _Joined(ConcatVecEnv):
    """One block, or many single worlds. It joins whole arrays, where SuperSuit's class loops over rows."""

    def __init__(self, make_member: Member, count: int = 1, seed_offset: int = 0) -> None:
        super().__init__([make_member] * count)
        self._seed_offset = seed_offset

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, Any]:
        results = [
            member.reset(seed=None if seed is None else seed + offset, options=options)
            for offset, member in enumerate(self.vec_envs, self._seed_offset)
        ]
        return _concatenate([rows for rows, _ in results]), _join_infos([infos for _, infos in results])

    def step(self, actions: np.ndarray) -> Step:
        rows = self.vec_envs[0].num_envs
        results = [member.step(actions[n * rows : (n + 1) * rows]) for n, member in enumerate(self.vec_envs)]
        *arrays, infos = zip(*results, strict=True)
        return (*map(_concatenate, arrays), _join_infos(infos))  # type: ignore[return-value]


class _InWorker(_Joined):
    """SuperSuit's workers send a list of infos, so all the arrays travel as the first row's."""

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, Any]:
        observations, infos = super().reset(seed, options)
        return observations, [infos]

    def step(self, actions: np.ndarray) -> Step:
        observations, rewards, terminated, truncated, infos = super().step(actions)
        return observations, rewards, terminated, truncated, [infos]


class _Workers(ProcConcatVec):
    pipes: Sequence[Any] = ()
    procs: Sequence[Any] = ()

    def __init__(self, *arguments: Any) -> None:
        try:
            with _watching_workers(), deaf_to_ctrl_c():
                super().__init__(*arguments)
        except BaseException:
            self.close()  # the others would wait for ever, and the interpreter for them
            raise

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, Any]:
        with _watching_workers():
            observations, infos_by_worker = super().reset(seed=seed, options=options)
        return observations, _join_infos([infos for sent in infos_by_worker for _, infos in sent])

    def step(self, actions: np.ndarray) -> Step:
        with _watching_workers():
            observations, rewards, terminated, truncated, infos = super().step(actions)
        return observations, rewards, terminated, truncated, _join_infos([each for each in infos if each])

    def _receive_info(self) -> list[Any]:
        # SuperSuit would print a worker's traceback, even for an error that is meant for the user.
        answers = [pipe.recv() for pipe in self.pipes]
        for error, trace in (answer for answer in answers if isinstance(answer, tuple)):
            in_worker = RuntimeError(f"In a worker:\n{trace}")
            if isinstance(error, OSError):  # a world's own bug, not a lost worker or a full disk
                raise in_worker
            raise error from in_worker
        return answers

    def close(self) -> None:
        # SuperSuit's own message for closing is one that its workers do not understand.
        for pipe in self.pipes:
            with contextlib.suppress(OSError):
                pipe.send("close")
                pipe.send("terminate")
        deadline = time.monotonic() + _SECONDS_TO_CLOSE
        for pipe, process in zip(self.pipes, self.procs, strict=True):
            process.join(max(0, deadline - time.monotonic()))
            process.kill()
            process.join()
            pipe.close()
        self.pipes, self.procs = (), ()


@contextlib.contextmanager
def _watching_workers() -> Iterator[None]:
    try:
        yield
    except (EOFError, ConnectionError) as error:
        raise WorkerLost(
            "A worker process died. It may have run out of memory; try fewer --workers."
        ) from error


def _join_infos(infos: Sequence[Infos]) -> Infos:
    return {name: _concatenate([each[name] for each in infos]) for name in (infos[0] if infos else ())}


def _concatenate(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
