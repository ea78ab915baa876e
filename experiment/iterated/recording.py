"""Frames of a team's episodes."""

from contextlib import closing

import numpy as np
import torch
from PIL import Image

from analysis.core.errors import InputError
from experiment.iterated.episodes import start, turns
from experiment.iterated.scenario import Scenario
from learners.core.joint_policy import JointPolicy
from learners.core.randomness import BatchRNG
from scenarios.core.vector import vectorise_pettingzoo
from scenarios.referential import Game
from scenarios.referential.drawing import draw_world

_PAUSE = 4  # frames for which the end of an episode stays
_MAX_FRAMES = 200  # of an episode of another's environment


def record_episodes(
    scenario: Scenario, game: Game | None, team: JointPolicy, episodes: int, seed: int, sampled: bool = False
) -> list[np.ndarray]:
    """Episodes of `game`, or of the scenario if it is no game. `team` is seated in one world."""
    rng = BatchRNG([seed], team.device) if sampled else None
    if game is None:
        try:
            return _environment_frames(scenario, team, episodes, seed, rng)
        except Exception as error:  # the user's environment may raise anything
            raise InputError(
                f"The scenario {scenario.settings.scenario} draws no frames ({error!r}). It must take "
                "render_mode='rgb_array', and render uint8 RGB arrays."
            ) from error
    frames = []
    for episode in range(episodes):
        worlds = start(game, 1, seed + episode)
        frames.append(draw_world(worlds, 0))
        frames += [draw_world(worlds, 0) for _ in turns(worlds, team, rng)]
        frames += frames[-1:] * _PAUSE
    return frames


@torch.no_grad()
def _environment_frames(
    scenario: Scenario, team: JointPolicy, episodes: int, seed: int, rng: BatchRNG | None
) -> list[np.ndarray]:
    frames = []
    with closing(vectorise_pettingzoo(scenario.renderable, 1)) as envs:
        for episode in range(episodes):
            observations, memory = envs.reset(seed=seed + episode)[0], team.fresh_memory()
            for _ in range(_MAX_FRAMES):
                frames.append(np.asarray(Image.fromarray(np.asarray(envs.render())).convert("RGB")))
                logits, memory = team.logits(torch.as_tensor(observations, device=team.device), memory)
                actions = team.actions.encode(team.actions.choose(logits, rng))
                observations, _, terminated, truncated, _ = envs.step(actions.cpu().numpy())
                if (terminated | truncated).all():
                    break
    return frames
