"""The network of an agent that reads a Gym task as text."""

from collections.abc import Callable
from dataclasses import replace

from analysis.core.errors import InputError
from experiment.core import pretrained
from experiment.core.settings import Values
from experiment.single.environment import Environment
from experiment.single.model import Model
from experiment.single.tokens import Tokens
from experiment.text_gym.resolve import resolve, text_environment
from experiment.text_gym.settings import Settings
from learners.text.network import TextNetwork


class TextModel(Model):
    resolve = resolve
    settings: Settings
    network: TextNetwork

    def environment(self, env: str | None = None, env_args: Values | None = None) -> Environment:
        task = self.settings.task
        if "translator" in (env_args or {}):
            raise InputError(
                "An agent reads the translator that it learnt with. Leave that out of --env-args."
            )
        if env not in (None, task.env):
            task = replace(task, env=env, env_args={})
        chosen = text_environment(replace(self.settings, task=task)).given(**env_args or {})
        if (count := chosen.count_actions()) != self.spaces["actions"]:
            raise InputError(
                f"{chosen.id} has {count} actions, and the agent {self.spaces['actions']}. Choose another."
            )
        return chosen

    def notes(self, environment: Environment) -> Callable[[str], str]:
        return str

    def _make_network(self) -> TextNetwork:
        text, tokenizer, encoder = self.settings.text, None, None
        longest = text.max_length
        if text.model:
            tokenizer = pretrained.load_tokenizer(text.model)
            if text.text_encoder != "embedding":
                encoder = pretrained.load_encoder(text.model)
                longest = pretrained.longest_input(
                    text.model, encoder, tokenizer, longest, self.settings.run.resume
                )
        self.rows = tokens = Tokens(longest, "Start a new run with a higher --max-length.", tokenizer)
        return TextNetwork(text, tokens.vocabulary, self.spaces["actions"], encoder)
