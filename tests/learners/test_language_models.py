"""Scores, heads and frozen encoders. The real models are downloaded on the first run."""

import pytest
import torch
import transformers

from experiment.core.pretrained import load_language_model, load_tokenizer
from experiment.single.tokens import Tokens
from learners.llm.policy import LanguagePolicy
from learners.llm.settings import PolicySettings
from learners.text.frozen import FrozenStates
from learners.text.network import TextNetwork
from learners.text.settings import EncoderSettings
from scenarios.babyai_text import Wording
from scenarios.babyai_text.probes import PROBES

NAMES = ["turn left", "turn right", "drop", "tourner à gauche", "go forward!", "turn"]


@pytest.mark.parametrize("name", ["google/flan-t5-small", "distilbert/distilgpt2"])
@torch.no_grad()
def test_scores_are_the_models_own_log_probabilities(name):
    model, tokens = load_language_model(name, "pretrained"), Tokens(200, "", load_tokenizer(name))
    seq2seq = model.config.is_encoder_decoder
    actions = [tuple(tokens.ids(" " * (not seq2seq) + each)) for each in NAMES]
    prompts = [PROBES[index].prompt(Wording(history=1)) for index in (4, 5)] + ["Go!"]
    assert len({len(action) for action in actions}) > 2

    def cross_entropy(prompt, action):
        ids = tokens.ids(prompt.rstrip(" "), special=True)
        inputs, labels = (ids, action) if seq2seq else ([*ids, *action], [-100] * len(ids) + [*action])
        return model(input_ids=torch.tensor([inputs]), labels=torch.tensor([labels])).loss * len(action)

    wanted = -torch.tensor([[cross_entropy(prompt, action) for action in actions] for prompt in prompts])
    policy = LanguagePolicy(model, actions, PolicySettings())  # LoRA starts by changing nothing
    rows = torch.stack([torch.from_numpy(tokens(prompt)) for prompt in prompts])[None]
    together, alone = policy.afresh(rows), [policy.afresh(row) for row in rows.split(1, 1)]
    for logits in together.heads[0].logits, torch.cat([view.heads[0].logits for view in alone], 1):
        torch.testing.assert_close(logits[0], wanted, atol=1e-4, rtol=0)
    torch.testing.assert_close(
        together.values, torch.cat([view.values for view in alone], 1), atol=1e-4, rtol=0
    )
    assert sum(weight.numel() for weight in policy.state_dict().values()) < 2e6  # no frozen weight is stored


def tiny(kind):
    torch.manual_seed(0)
    if kind in ("t5", "mt5"):
        config = transformers.AutoConfig.for_model(
            kind, vocab_size=20, d_model=8, d_kv=4, d_ff=8, num_layers=1, decoder_start_token_id=0
        )
        return transformers.AutoModelForSeq2SeqLM.from_config(config)
    if kind == "bart":
        config = transformers.BartConfig(vocab_size=20, d_model=16, encoder_layers=1, decoder_layers=1)
        return transformers.BartForConditionalGeneration(config)
    if kind == "causal":
        return transformers.GPT2LMHeadModel(
            transformers.GPT2Config(vocab_size=20, n_embd=8, n_layer=2, n_head=2)
        )
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    return transformers.BertModel(transformers.BertConfig(vocab_size=20, **sizes))


ROWS = torch.tensor([[[3, 1, 4, 1, 5, 9, 2], [6, 5, 0, 0, 0, 0, 0], [3, 5, 8, 0, 0, 0, 0]]]).float()


@pytest.mark.parametrize("kind", ["t5", "mt5", "bart", "causal"])
def test_a_score_and_its_gradient_are_the_models_own(kind):
    model, action = tiny(kind), (7, 0, 9)
    policy = LanguagePolicy(model, [(4, 3), action, (2,)], PolicySettings(lora_rank=0))
    ids = (ROWS[0, 1, :2] - 1).long().tolist()
    inputs, labels = ([*ids, *action], [-100, -100, *action]) if kind == "causal" else (ids, action)
    loss = 3 * model(input_ids=torch.tensor([inputs]), labels=torch.tensor([labels])).loss
    score = policy.afresh(ROWS).heads[0].logits[0, 1, 1]
    torch.testing.assert_close(score, -loss)
    wanted, found = (torch.autograd.grad(each, list(model.parameters())) for each in (-loss, score))
    torch.testing.assert_close(found, wanted, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["t5", "causal", "embedding", "frozen-gru", "frozen-cls", "frozen-cnn"])
def test_an_output_depends_on_its_own_text_and_not_on_its_batch(kind):
    if kind in ("t5", "causal"):
        network = LanguagePolicy(tiny(kind), [(1,), (2,)], PolicySettings(action_heads=True))
    else:
        network = TextNetwork(EncoderSettings(kind, cache_mb=0), 20, 2, tiny("encoder"))
    together, alone = network.afresh(ROWS), [network.afresh(row) for row in ROWS.split(1, 1)]
    torch.testing.assert_close(
        together.heads[0].logits, torch.cat([view.heads[0].logits for view in alone], 1)
    )
    torch.testing.assert_close(together.values, torch.cat([view.values for view in alone], 1))
    assert len(together.values.unique()) == 3


def test_frozen_features_are_read_once_and_kept_within_the_limit():
    model, read = tiny("encoder"), []
    model.register_forward_hook(lambda module, inputs, output: read.append(len(output[0])))
    states, texts = FrozenStates(model, cache_bytes=210), ROWS[0].long().T  # 40 bytes a token
    first = states(texts)
    assert torch.equal(states(texts[:3, 1:]), first[:3, 1:]) and read == [3]
    states(texts[:, :1])
    assert read == [3, 1] and states.cached_bytes <= 210
