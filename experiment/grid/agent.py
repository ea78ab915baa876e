"""One agent for every gridworld: to load and play, or to make and train."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv

from analysis.core.errors import InputError
from experiment.core.recorder import finished_records, intact_records
from experiment.core.run_folder import RunFolder
from experiment.core.settings import Values, build, flatten
from experiment.grid.environments import LOGIC, GridEnvironment
from experiment.grid.model import GridModel
from experiment.grid.pipeline import GridPipeline
from experiment.grid.resolve import fresh, resolve
from experiment.grid.settings import Settings
from experiment.single.rounds import UNIT

Folder = str | PathLike[str]


class Agent:
    """A gridworld agent that can learn, act and be saved.

    `env` is a Gymnasium id, an environment, or a function that makes one. The agent is stored in `folder`,
    in a subfolder for the environment's `goal_id` if it has one; an agent that is already there is loaded.
    `settings` are the flags of `glossogeny grid`, with underscores. The agent takes its most probable action
    if `greedy`, and otherwise samples one.
    """

    _memory: torch.Tensor | None

    def __init__(
        self, env: Any, folder: Folder | None = None, *, greedy: bool = False, **settings: Any
    ) -> None:
        for name in settings.keys() & {"env", "out", "resume"}:
            raise InputError(f"An Agent takes no {name}=. Give it an environment and a folder.")
        self.greedy = greedy
        self._root = Path(folder) if folder else RunFolder.named("agent").path
        self._handed = None if isinstance(env, str) else GridEnvironment.handed(env)
        for name in settings.keys() & {"env_args", *LOGIC} if self._handed else ():
            raise InputError(
                f"{name}= cannot change an environment that is handed over. Give its id instead."
            )
        named = {"env": self._handed.id if self._handed else env}
        environment = self._handed or GridEnvironment.named(build(Settings, settings | named))
        self.folder = _goal_folder(self._root, environment)
        flags = settings | named | {"out": self.folder}
        if RunFolder(self.folder).holds_run:
            self._settings = replace(resolve, free={*resolve.free, "env"})(flags | {"resume": True})
        else:
            self._settings = replace(resolve, fresh=partial(fresh, environment=self._handed))(flags)
        self._adopt(self._pipeline().model)

    @classmethod
    def load(
        cls,
        path: Folder,
        *,
        greedy: bool = False,
        round: int | None = None,
        seed: int = 0,
        device: str = "cpu",
        allow_import: bool = False,
    ) -> "Agent":
        """Load a run folder's agent as it was after `round` (default: the last). `seed` seeds its acting."""
        model, record = GridModel.open(Path(path), round, allow_import=allow_import, device=device)
        agent = cls.__new__(cls)
        agent.greedy, agent._settings, agent._handed = greedy, model.settings, None
        agent._root = agent.folder = Path(path)
        agent._adopt(model, seed)
        agent._outdated = record != intact_records(RunFolder(agent.folder), UNIT)[-1]
        return agent

    def get_actions(self, observations: Sequence[Any]) -> np.ndarray:
        """Choose an action for each environment's observation, and advance the memory of each episode."""
        observations = _unbatched(observations)
        if self._memory is None or not self._model.network.memory_size:
            self._memory = self._blank(len(observations))
        if len(self._memory) != len(observations):
            raise InputError(
                f"The agent remembers {len(self._memory)} environments, but got {len(observations)} "
                "observations. Call reset() before changing their number."
            )
        actions, self._memory = self._step(observations, self._memory, self.greedy)
        return actions

    def get_action(self, observation: Any) -> int:
        """Choose the action for one environment's observation, and advance the agent's memory."""
        return int(self.get_actions([observation])[0])

    def analyze_feedbacks(self, rewards: Sequence[float], dones: Sequence[bool]) -> None:
        """Clear the memory of each environment whose episode terminated or was cut. Rewards are unused."""
        if self._memory is not None and self._memory.numel():
            if len(dones) != len(self._memory):
                raise InputError(
                    f"Give {len(self._memory)} dones, one for each environment, not {len(dones)}."
                )
            self._memory[torch.as_tensor(np.array(dones, dtype=bool))] = 0

    def analyze_feedback(self, reward: float, done: bool) -> None:
        """Clear the agent's memory if its one episode is `done`. The reward is unused."""
        self.analyze_feedbacks([reward], [done])

    def reset(self) -> None:
        """Clear the memory of every episode, after which the number of environments may change."""
        self._memory = None

    def predict(
        self,
        observation: Any,
        state: np.ndarray | None = None,
        episode_start: Sequence[bool] | None = None,
        deterministic: bool | None = None,
    ) -> tuple[Any, np.ndarray]:
        """Return the action and the next `state`, as in Stable-Baselines3. The agent's memory is unchanged.

        Given a list of observations, or those of a vector environment, it returns an array of actions.
        """
        many = self._is_batch(observation)
        observations = _unbatched(observation) if many else [observation]
        memory = self._blank(len(observations))
        if state is not None:
            if np.shape(state) != memory.shape:
                raise InputError(
                    f"state must be the one that predict last returned, of shape {[*memory.shape]}."
                )
            memory = memory.new_tensor(state)
        if episode_start is not None:
            memory[torch.as_tensor(np.array(episode_start, dtype=bool, ndmin=1))] = 0
        actions, memory = self._step(
            observations, memory, self.greedy if deterministic is None else deterministic
        )
        return actions if many else int(actions[0]), memory.cpu().numpy()

    def learn(self, frames: int | None = None) -> "Agent":
        """Train until the agent has had `frames` in all (default: its `frames` setting), and store it.

        Training uses copies of the environment. After each round, their `save_data(folder)` is called if they
        have one, and the entries of their `termination_set` lists are added to the original environment's.
        """
        if self._outdated:
            raise InputError("Only a run's last round can learn on. Load it without round=.")
        if frames is not None:
            self._settings = self._changed(frames=frames)
        self._train()
        return self

    def save(self, path: Folder | None = None) -> Path:
        """Store the agent in its folder, copy that folder to a new `path` if given, and return the place."""
        if path is not None and (
            Path(path).exists() or Path(path).resolve().is_relative_to(self.folder.resolve())
        ):
            raise InputError(
                f"{path} exists already, or lies in the agent's own folder. Choose another path."
            )
        if not self._has_rounds(self.folder):
            self._train(frames=0)
        return self.folder if path is None else Path(shutil.copytree(self.folder, path, symlinks=True))

    def set_env(self, env: Any) -> None:
        """Learn in `env` from now on. With another `goal_id`, the agent moves to that goal's subfolder.

        It becomes the agent that is stored there, and if there is none, keeps its weights and settings.
        """
        handed = None if isinstance(env, str) else GridEnvironment.handed(env)
        environment = handed or GridEnvironment.named(self._settings).changed(env)
        environment.check_fits(self._model.spaces)
        logic = {name: environment.arguments.get(name) for name in LOGIC}
        arguments = {name: value for name, value in environment.arguments.items() if name not in logic}
        changes: Values = {"env": environment.id, "env_args": arguments, **logic}
        folder = self.folder if self._root == self.folder else _goal_folder(self._root, environment)
        moved = folder != self.folder
        if moved and RunFolder(folder).holds_run:
            flags = {"env": environment.id, "allow_import": self._settings.run.allow_import}
            changes = resolve.stored(RunFolder(folder), flags) | changes
        elif moved and self._has_rounds(self.folder):
            changes |= {"warm_start": self.folder.resolve(), "warm_start_round": None}
        self._handed, self._settings, self.folder = handed, self._changed(**changes), folder
        if moved:
            self._adopt(self._pipeline().model)

    def _changed(self, **changes: Any) -> Settings:
        return build(Settings, flatten(self._settings) | changes)

    def _pipeline(self) -> GridPipeline:
        resume = RunFolder(self.folder).holds_run
        return GridPipeline(self._changed(out=self.folder, resume=resume), self._handed)

    def _train(self, frames: int | None = None) -> None:
        pipeline = self._pipeline()
        with pipeline.environment.make() as example:
            hooked = any(map(example.has_wrapper_attr, ("save_data", "termination_set")))
        if hooked and pipeline.settings.machine.workers:
            raise InputError(
                "save_data and termination_set need the environments in this process: workers=0."
            )
        pipeline.run("experiment.grid.Agent.learn()", self._after_round if hooked else None, frames)
        self._adopt(pipeline.model)

    def _after_round(self, envs: VectorEnv) -> None:
        original = self._handed and self._handed.original
        for index, env in enumerate(envs.envs):  # type: ignore[attr-defined]
            if env.has_wrapper_attr("save_data"):
                folder = self.folder / "environments" / str(index)
                folder.mkdir(parents=True, exist_ok=True)
                env.get_wrapper_attr("save_data")(folder)
            if original and env.has_wrapper_attr("termination_set"):
                merged = original.get_wrapper_attr("termination_set")
                for ending in env.get_wrapper_attr("termination_set"):
                    if not any(np.array_equal(ending, known) for known in merged):
                        merged.append(ending)

    def _adopt(self, model: GridModel, seed: int | None = None) -> None:
        self._model, self._outdated = model, False
        self._actor = model.actor(self._settings.run.seed if seed is None else seed)
        self.reset()

    def _step(
        self, observations: list[Any], memory: torch.Tensor, greedy: bool
    ) -> tuple[np.ndarray, torch.Tensor]:
        try:
            return self._actor.step(observations, memory, np.zeros(len(observations), bool), greedy)
        except ValueError as error:
            raise InputError(str(error)) from error

    def _blank(self, rows: int) -> torch.Tensor:
        return torch.zeros(rows, self._model.network.memory_size, device=self._model.device)

    def _is_batch(self, observation: Any) -> bool:
        try:
            self._model.rows(observation)
        except ValueError:
            return isinstance(observation, list | tuple | dict | np.ndarray)
        return False

    @staticmethod
    def _has_rounds(folder: Path) -> bool:
        return bool(finished_records(RunFolder(folder), UNIT))


def _unbatched(observations: Any) -> list[Any]:
    """A vector environment gives one dictionary of batches, in place of a batch of dictionaries."""
    if not isinstance(observations, dict):
        return list(observations)
    try:
        return [dict(zip(observations, row, strict=True)) for row in zip(*observations.values(), strict=True)]
    except (TypeError, ValueError):
        raise InputError(
            "These are not the observations that the agent was made for, one per environment."
        ) from None


def _goal_folder(root: Path, environment: GridEnvironment) -> Path:
    with environment.make() as env:
        goal = env.get_wrapper_attr("goal_id") if env.has_wrapper_attr("goal_id") else None
    if goal is None or RunFolder(root).holds_run:
        return root
    if not re.fullmatch(r"\w[\w .,+=-]*", str(goal)):
        raise InputError(
            f"The goal_id {goal!r} cannot name a folder. Use letters, digits, spaces and hyphens."
        )
    return root / str(goal)
