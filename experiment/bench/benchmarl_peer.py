"""BenchMARL's MAPPO on VMAS's simple_reference, with everything but collecting and learning turned off."""

import dataclasses
import tempfile
import time

import torch

from experiment.bench.isolation import in_fresh_process

_EPISODE_STEPS = 25


def training_rate(worlds: int, epochs: int, width: int, updates: int) -> float:
    """World steps per second on one thread, over `updates` updates that follow one to warm up.

    An update is one episode in each world, then `epochs` gradient steps on all of it. The actor and the
    critic each have two hidden layers of `width`.
    """
    # BenchMARL always saves its settings. Made here, the folder goes even if the child is killed.
    with tempfile.TemporaryDirectory() as scratch:
        return in_fresh_process(_measure, worlds, epochs, width, updates, scratch)


def _measure(worlds: int, epochs: int, width: int, updates: int, scratch: str) -> float:
    from benchmarl.algorithms import MappoConfig
    from benchmarl.environments import VmasTask
    from benchmarl.experiment import Callback, Experiment, ExperimentConfig
    from benchmarl.models import MlpConfig

    torch.set_num_threads(1)
    frames = worlds * _EPISODE_STEPS  # a frame is one step of one world, however many agents it holds
    config = dataclasses.replace(
        ExperimentConfig.get_from_yaml(),
        share_policy_params=True,
        prefer_continuous_actions=False,
        on_policy_n_envs_per_worker=worlds,
        on_policy_collected_frames_per_batch=frames,
        on_policy_minibatch_size=frames,
        on_policy_n_minibatch_iters=epochs,
        max_n_iters=1 + updates,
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
    task.config["max_steps"] = _EPISODE_STEPS
    model = dataclasses.replace(MlpConfig.get_from_yaml(), num_cells=[width, width])
    experiment = Experiment(task, MappoConfig.get_from_yaml(), model, seed=0, config=config)
    ends: list[float] = []

    class Clock(Callback):
        def on_train_end(self, training_td: object, group: str) -> None:
            ends.append(time.perf_counter())  # once an update, because both agents are in one group

    experiment.callbacks.append(Clock())  # the constructor would pickle it, which a local class forbids
    experiment.run()
    return updates * frames / (ends[-1] - ends[0])
