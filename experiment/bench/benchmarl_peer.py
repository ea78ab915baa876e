"""BenchMARL's MAPPO on VMAS's simple_reference, with everything but collecting and learning turned off."""

import contextlib
import dataclasses
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch

from experiment.bench.isolation import in_fresh_process
from experiment.bench.race import DISCOUNT, EPISODE_STEPS, Finished, Race, Recipe

_WORLDS = (512, 1024, 2048, 4096)  # it is slower with fewer
_FRAMES = 100_000  # timed, at least. A frame is one step of one world, however many agents it holds.


@cache
def best_worlds(epochs: int, widths: tuple[int, ...]) -> int:
    return max(_WORLDS, key=lambda worlds: training_rate(worlds, epochs, widths, _FRAMES // 2)["rate"])


def training_rate(worlds: int, epochs: int, widths: Sequence[int], frames: int = _FRAMES) -> dict[str, Any]:
    """Its `rate` in world steps per second on one thread, after an update to warm up, and its `weights`.

    An update is one episode in each world, then `epochs` gradient steps on all of it. The actor and the
    critic each have hidden layers of these `widths`.
    """
    # BenchMARL always saves its settings. Made here, the folder goes even if the child is killed.
    with tempfile.TemporaryDirectory() as scratch:
        return in_fresh_process(_rate, worlds, epochs, widths, frames, scratch)


def race(recipe: Recipe, seed: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        return in_fresh_process(_race, tuple(recipe), seed, scratch)


def _rate(worlds: int, epochs: int, widths: Sequence[int], frames: int, scratch: str) -> dict[str, Any]:
    ends: list[float] = []
    updates, recipe = -(-frames // (worlds * EPISODE_STEPS)), Recipe(worlds, epochs, 1, 1e-3)
    experiment = _experiment(
        recipe, widths, 0, scratch, lambda _: ends.append(time.perf_counter()), updates + 2
    )
    experiment.run()
    return {"rate": updates * worlds * EPISODE_STEPS / (ends[-1] - ends[1]), "weights": _weights(experiment)}


def _race(recipe: tuple[Any, ...], seed: int, scratch: str) -> dict[str, Any]:
    def collected(batch: Any) -> None:
        clock.add(batch["next", "agents", "reward"].sum(1)[:, 0, 0])

    experiment = _experiment(Recipe(*recipe), [64, 64], seed, scratch, collected, updates=10**6)
    clock = Race()
    with contextlib.suppress(Finished):
        experiment.run()
    return clock.result | {"weights": _weights(experiment)}


def _weights(experiment: Any) -> int:
    (optimisers,) = experiment.optimizers.values()  # both agents are in one group
    groups = (group for optimiser in optimisers.values() for group in optimiser.param_groups)
    return sum(weight.numel() for group in groups for weight in group["params"])


def _experiment(
    recipe: Recipe,
    widths: Sequence[int],
    seed: int,
    scratch: str,
    collected: Callable[[Any], None],
    updates: int,
) -> Any:
    """`collected` gets each update's episodes, before they are learnt from."""
    from benchmarl.algorithms import MappoConfig
    from benchmarl.environments import VmasTask
    from benchmarl.experiment import Callback, Experiment, ExperimentConfig
    from benchmarl.models import MlpConfig

    torch.set_num_threads(1)
    frames = recipe.worlds * EPISODE_STEPS
    config = dataclasses.replace(
        ExperimentConfig.get_from_yaml(),
        share_policy_params=True,
        prefer_continuous_actions=False,
        lr=recipe.learning_rate,
        gamma=DISCOUNT,
        on_policy_n_envs_per_worker=recipe.worlds,
        on_policy_collected_frames_per_batch=frames,
        on_policy_minibatch_size=frames // recipe.minibatches,
        on_policy_n_minibatch_iters=recipe.epochs,
        max_n_iters=updates,
        max_n_frames=None,
        evaluation=False,
        render=False,
        loggers=[],
        create_json=False,
        checkpoint_interval=0,
        checkpoint_at_end=False,
        save_folder=scratch,
    )
    task = VmasTask.SIMPLE_REFERENCE.get_from_yaml()
    task.config["max_steps"] = EPISODE_STEPS
    # ReLU as in ours. Its own default, tanh, is slower.
    model = dataclasses.replace(
        MlpConfig.get_from_yaml(), num_cells=list(widths), activation_class=torch.nn.ReLU
    )
    experiment = Experiment(task, MappoConfig.get_from_yaml(), model, seed=seed, config=config)

    class Watcher(Callback):
        def on_batch_collected(self, batch: Any) -> None:
            collected(batch)

    experiment.callbacks.append(Watcher())  # the constructor would pickle it, which a local class forbids
    return experiment
