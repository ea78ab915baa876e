"""A language agent's network and tokenizer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from analysis.core.errors import InputError
from experiment.core import pretrained
from experiment.core.settings import Values
from experiment.llm.resolve import prompt_environment, resolve
from experiment.llm.settings import BUILT_IN_MODELS, Settings
from experiment.single.acting import NetworkActor
from experiment.single.environment import Environment
from experiment.single.model import Model
from experiment.single.tokens import Tokens
from learners.core.heads import ActionFormat
from learners.core.words import VOCABULARY
from learners.llm.drrn import DRRN
from learners.llm.policy import LanguagePolicy, PromptPolicy, Remembering
from learners.llm.scoring import decoder_opening
from scenarios.babyai_text import Wording

_BUILT_IN_LENGTH = 512
_ADVICE = "Use a shorter --history or, if the model allows, --resume with a higher --max-length."


class LanguageModel(Model):
    """`spaces` also hold the `action_names`."""

    resolve = resolve
    own_options = ("generalisation",)
    settings: Settings
    network: PromptPolicy
    rows: Tokens

    def environment(self, env: str | None = None, env_args: Values | None = None) -> Environment:
        task = self.settings.task
        if env not in (None, task.env):
            task = replace(task, env=env, env_args={})
        chosen = prompt_environment(replace(self.settings, task=task)).given(**env_args or {})
        self.check_fits(chosen)
        return chosen

    def check_fits(self, environment: Environment) -> None:
        count = environment.count_actions()
        if self.settings.policy.action_heads and count != self.spaces["actions"]:
            raise InputError(
                f"The agent has heads for {self.spaces['actions']} actions, not {count}. Keep that many."
            )

    def actor(self, seed: int | None, environment: Environment | None = None) -> NetworkActor:
        names = wording_of(environment).action_names if environment else self.spaces["action_names"]
        return NetworkActor(
            Remembering(self._choosing(names)), ActionFormat.choice(len(names)), self.rows, seed
        )

    def notes(self, environment: Environment) -> Callable[[str], str]:
        names = wording_of(environment).action_names

        def notes(prompt: str) -> str:
            shares = zip(names, self.probabilities([prompt], names)[0], strict=True)
            bars = (f"{share:4.0%} {'█' * round(10 * share):░<10} {name}" for name, share in shares)
            return "\n".join([*bars, "", *map(str.strip, prompt.split("\n"))])

        return notes

    @torch.no_grad()
    def probabilities(self, prompts: Sequence[str], names: Sequence[str]) -> list[list[float]]:
        """[prompts, actions]"""
        rows = torch.as_tensor(np.stack([self.rows(prompt) for prompt in prompts]), device=self.device)
        return self._choosing(names).afresh(rows[None]).heads[0].logits[0].softmax(1).tolist()

    def _choosing(self, names: Sequence[str]) -> PromptPolicy:
        return self.network.reworded(self._action_ids(names))

    def _action_ids(self, names: Sequence[str]) -> list[tuple[int, ...]]:
        ids = [tuple(self.rows.ids(" " * self._continues + name)) for name in names]
        if not all(ids) or len(set(ids)) < len(ids):
            raise InputError(
                f"The model cannot tell the actions {list(names)} apart. Name them in plain words."
            )
        return ids

    def _make_network(self) -> PromptPolicy:
        policy, names = self.settings.policy, self.spaces["action_names"]
        self._continues = False  # whether an action goes on from the prompt's last word
        if policy.model in BUILT_IN_MODELS:
            self.rows = Tokens(policy.max_length or _BUILT_IN_LENGTH, _ADVICE)
            if policy.model == "drrn":
                return DRRN(VOCABULARY, self._action_ids(names), policy.head_width, policy.temperature)
            return LanguagePolicy(_tiny_t5(), self._action_ids(names), policy)
        model = pretrained.load_language_model(policy.model, policy.weights)
        tokenizer = pretrained.load_tokenizer(policy.model)
        longest = pretrained.longest_input(
            policy.model, model, tokenizer, policy.max_length, self.settings.run.resume
        )
        is_causal = not model.config.is_encoder_decoder
        if policy.chat_template and not tokenizer.chat_template:
            raise InputError(f"{policy.model} has no chat template. Leave out --chat-template.")
        self.rows = Tokens(longest, _ADVICE, tokenizer, policy.chat_template)
        self._continues = is_causal and not policy.chat_template
        actions = self._action_ids(names)
        if is_causal:  # with room for the longer names of the tests, too
            self.rows.longest = max(1, longest - max(8, *map(len, actions)))
        target = tokenizer(text_target=names[0], return_special_tokens_mask=True)
        marks = target["special_tokens_mask"].index(0) if policy.target_marks else 0
        try:
            return LanguagePolicy(model, actions, policy, decoder_opening(model, target["input_ids"], marks))
        except (AttributeError, TypeError, ValueError, RuntimeError) as error:
            cause = str(error).rstrip(".")
            raise InputError(
                f"{policy.model} ({type(model).__name__}) failed on a trial prompt: {cause}. "
                "Choose another model, such as google/flan-t5-small."
            ) from error


def wording_of(environment: Environment) -> Wording:
    with environment.make() as env:
        wording = env.get_wrapper_attr("wording")
    return wording


def _tiny_t5() -> Any:
    pretrained.need_llm_extra()
    from transformers import T5Config, T5ForConditionalGeneration

    sizes = {"d_model": 32, "d_kv": 16, "num_heads": 2, "d_ff": 64, "num_layers": 2, "num_decoder_layers": 1}
    config = T5Config.from_dict({"vocab_size": VOCABULARY, "decoder_start_token_id": 0, **sizes})
    model = T5ForConditionalGeneration(config)
    # T5 starts blind to word order, and takes thousands of steps to find it. So each head starts by
    # favouring near words: buckets 0 to 15 hold the distances backwards, and 16 to 31 those forwards.
    bias = model.get_parameter("encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight")
    bias.data -= (torch.arange(32) % 16)[:, None] * torch.tensor([1.0, 0.4])
    return model
