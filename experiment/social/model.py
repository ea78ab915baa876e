"""A social agent's network."""

from collections.abc import Iterator

import numpy as np

from analysis.core.errors import InputError
from experiment.core.settings import Values
from experiment.single.environment import Environment
from experiment.single.model import Model
from experiment.social.interactive import play_interactively
from experiment.social.resolve import resolve, social_world
from experiment.social.settings import Settings
from learners.core.layout import Layout
from learners.grid.talking import SpeakingInstead, Talker
from learners.grid.task import GridTask
from scenarios.social.language import Move
from scenarios.social.rows import WORD_IDS, SocialRows


class SocialModel(Model):
    """`spaces` come from `spaces_of`."""

    resolve = resolve
    own_options = ("interactive",)
    settings: Settings
    network: Talker
    rows: SocialRows

    def environment(self, env: str | None = None, env_args: Values | None = None) -> Environment:
        task = self.settings.task
        chosen = social_world(env or task.env, task.env_args | (env_args or {}))
        if spaces_of(chosen) != self.spaces:
            raise InputError("The agent was made for another view. Keep egocentric as it was in training.")
        return chosen

    def play_interactively(self, environment: Environment, seed: int, episodes: int) -> Iterator[np.ndarray]:
        return play_interactively(environment, seed, episodes)

    def _make_network(self) -> Talker:
        task, (moves, _, templates, words) = self.settings.task, self.spaces["actions"]
        self.rows = SocialRows(tuple(self.spaces["image"]), task.dialogue)
        if task.speech == "instead":
            self.actions = SpeakingInstead(self.actions.space, self.actions.sizes)
        seen = GridTask(Layout(self.rows.layout), moves, image_values=256, words=WORD_IDS, arities=())
        network = Talker(seen, self.settings.model, templates, words, task.speech)
        network.actor[-1].get_parameter("bias").data[Move.DONE] = task.quitting_bias
        return network


def spaces_of(world: Environment) -> Values:
    with world.make() as env:
        image, actions = env.observation_space["image"], env.action_space.nvec  # type: ignore[index, attr-defined]
    return {"actions": actions.tolist(), "image": list(image.shape)}
