"""Scoring a language model's actions in the two usual ways, beside ours."""

import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from experiment.core.pretrained import load_language_model, load_tokenizer
from learners.llm.scoring import Actions, Scorer, decoder_opening
from scenarios.babyai_text.wording import ACTION_SETS

_MODEL, _TOKENS, _PROMPTS, _REPEATS = "google/flan-t5-small", 250, 2, 5


def pass_per_action(model: Any, prompts: Tensor, actions: Actions, encode_once: bool = False) -> Tensor:
    """[n, actions], by the model's own forward pass. `prompts` are [n, length] ids of equal length."""
    inputs = (
        {"encoder_outputs": model.get_encoder()(input_ids=prompts)} if encode_once else {"input_ids": prompts}
    )
    scores = []
    for action in actions:
        labels = torch.tensor(action).repeat(len(prompts), 1)
        logits = model(**inputs, labels=labels, use_cache=False).logits
        scores.append(logits.log_softmax(-1).gather(2, labels[..., None]).sum((1, 2)))
    return torch.stack(scores, 1)


@torch.inference_mode()
def scoring_rates() -> dict[str, float]:
    """Decisions per second on one thread. The ways take turns, so that a drifting load favours none."""
    torch.set_num_threads(1)
    model, tokenizer = load_language_model(_MODEL, "pretrained").eval(), load_tokenizer(_MODEL)
    actions = [tuple(tokenizer.encode(name, add_special_tokens=False)) for name in ACTION_SETS["canonical"]]
    prompts = torch.randint(100, 10_000, (_PROMPTS, _TOKENS), generator=torch.Generator().manual_seed(0))
    scorer = Scorer(decoder_opening(model)).fitted(model)
    ways: dict[str, Callable[[], Tensor]] = {
        "ours": lambda: scorer.read(model, prompts + 1, actions)[1],
        "peer": lambda: pass_per_action(model, prompts, actions),
        "encoding once": lambda: pass_per_action(model, prompts, actions, encode_once=True),
    }
    torch.testing.assert_close(ways["ours"](), ways["encoding once"](), atol=1e-3, rtol=0)  # also warms up
    seconds = dict.fromkeys(ways, 0.0)
    for name in [*ways] * _REPEATS:
        started = time.perf_counter()
        ways[name]()
        seconds[name] += time.perf_counter() - started
    return {name: _PROMPTS * _REPEATS / spent for name, spent in seconds.items()}
