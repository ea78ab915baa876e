"""torch-ac's PPO on a MiniGrid task, with the default settings and network of rl-starter-files."""

import math
import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from experiment.bench.isolation import in_fresh_process

_WORKERS, _FRAMES_PER_WORKER = 16, 128


class Network(nn.Module):
    """The default actor-critic, without memory or text."""

    recurrent = False  # torch-ac asks

    def __init__(self, view: int, actions: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Conv2d(3, 16, 2),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Conv2d(16, 32, 2),
            nn.ReLU(),
            nn.Conv2d(32, 64, 2),
            nn.ReLU(),
            nn.Flatten(),
        )
        features = 64 * ((view - 1) // 2 - 2) ** 2
        self.actor = nn.Sequential(_linear(features, 64), nn.Tanh(), _linear(64, actions))
        self.critic = nn.Sequential(_linear(features, 64), nn.Tanh(), _linear(64, 1))

    def forward(self, images: Tensor) -> tuple[Categorical, Tensor]:
        features = self.trunk(images.permute(0, 3, 1, 2))
        return Categorical(logits=self.actor(features)), self.critic(features).squeeze(1)


def _linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    layer.weight.data = nn.functional.normalize(torch.randn(outputs, inputs), dim=1)
    nn.init.zeros_(layer.bias)
    return layer


def training_rate(env_id: str, frames: int, threads: int = 1) -> float:
    """Frames per second, over `frames` rounded up to whole updates, which follow one to warm up.

    The workers use every core, whatever the number of torch `threads`.
    """
    return in_fresh_process(_measure, env_id, frames, threads)


def _measure(env_id: str, frames: int, threads: int) -> float:
    import minigrid  # noqa: F401 (registers its tasks)
    from torch_ac import PPOAlgo

    torch.set_num_threads(threads)
    torch.manual_seed(1)
    envs: list[Any] = [gymnasium.make(env_id) for _ in range(_WORKERS)]
    for index, env in enumerate(envs):
        env.reset(seed=1 + 10_000 * index)
    network = Network(envs[0].observation_space["image"].shape[0], int(envs[0].action_space.n))
    # The two libraries share their other defaults: rate 0.001, clip 0.2, entropy weight 0.01 and so on.
    algorithm = PPOAlgo(
        envs,
        network,
        num_frames_per_proc=_FRAMES_PER_WORKER,
        epochs=4,
        batch_size=256,
        recurrence=1,
        preprocess_obss=_images,
    )
    ends = []
    updates = math.ceil(frames / algorithm.num_frames)
    for _ in range(1 + updates):
        experiences, _ = algorithm.collect_experiences()
        algorithm.update_parameters(experiences)
        ends.append(time.perf_counter())
    return updates * algorithm.num_frames / (ends[-1] - ends[0])


def _images(observations: Sequence[dict[str, Any]], device: torch.device | None) -> Tensor:
    stacked = np.array([observation["image"] for observation in observations])
    return torch.as_tensor(stacked, dtype=torch.float32, device=device)
