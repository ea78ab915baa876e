"""Scores, heads and frozen encoders. The real models are downloaded on the first run."""

from types import SimpleNamespace

import pytest
import torch
import transformers

from analysis.core.errors import InputError
from experiment.core.pretrained import load_language_model, load_tokenizer, longest_input
from experiment.single.tokens import Tokens
from learners.llm.policy import LanguagePolicy
from learners.llm.scoring import decoder_opening
from learners.llm.settings import PolicySettings
from learners.text.frozen import FrozenStates, StandardisedStates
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


SIZES = {"vocab_size": 20, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
LLAMA = SIZES | {
    "intermediate_size": 16,
    "num_key_value_heads": 2,
    "pad_token_id": 0,
    "initializer_range": 0.3,
}
T5 = {"vocab_size": 20, "d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "decoder_start_token_id": 0}
BART = SIZES | {"decoder_layers": 1, "decoder_attention_heads": 2, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
GEMMA = LLAMA | {"head_dim": 8, "sliding_window": 4}
LINEAR_ATTENTION = {
    f"linear_{name}": 2 for name in ("num_key_heads", "num_value_heads", "key_head_dim", "value_head_dim")
}
# Each family's config, whether it can share the prompt among actions, and the layers that LoRA should adapt.
FAMILIES = {
    "t5": (T5, True, "q k v o"),
    "mt5": (T5, True, "q k v o"),
    "bart": (BART | {"init_std": 0.3}, False, "q_proj k_proj v_proj out_proj"),
    "t5gemma": ({"encoder": GEMMA, "decoder": GEMMA, "vocab_size": 20}, None, "q_proj k_proj v_proj o_proj"),
    "gpt2": (SIZES, True, "c_attn c_proj"),
    "llama": (LLAMA, True, "q_proj k_proj v_proj o_proj"),
    "phi3": (LLAMA, True, "qkv_proj o_proj"),
    "mpt": (SIZES | {"initializer_range": 0.3}, None, "Wqkv out_proj"),
    "lfm2": (
        LLAMA | {"layer_types": ["conv", "full_attention"]},
        False,
        "q_proj k_proj v_proj in_proj out_proj",
    ),
    "qwen3_5_text": (
        LLAMA | LINEAR_ATTENTION | {"head_dim": 8, "layer_types": ["linear_attention", "full_attention"]},
        False,
        "q_proj k_proj v_proj o_proj in_proj_qkv in_proj_z in_proj_a in_proj_b out_proj",
    ),
}


def tiny(kind):
    torch.manual_seed(0)
    if kind in ("bert", "roberta"):
        sizes = SIZES | {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 14}
        return transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes))
    config = transformers.AutoConfig.for_model(kind, **FAMILIES[kind][0])
    maker = (
        transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    )
    return maker.from_config(config)


ROWS = torch.tensor([[[3, 1, 4, 1, 5, 9, 2], [6, 5, 0, 0, 0, 0, 0], [3, 5, 8, 0, 0, 0, 0]]]).float()
ACTIONS = [(4, 3), (7, 0, 9), (2,)]


def plain_logits(model, row, action, marks=()):
    """[the action's tokens, vocabulary], from one pass with no padding and no cache."""
    ids = (row[row > 0] - 1).long().tolist()
    if model.config.is_encoder_decoder:
        inputs, labels = torch.tensor([ids]), torch.tensor([[*marks, *action]])
        masks = {"attention_mask": torch.ones_like(inputs), "decoder_attention_mask": torch.ones_like(labels)}
        out = model(input_ids=inputs, labels=labels, **masks, use_cache=False)
        return out.logits[0, len(marks) :]
    return model(input_ids=torch.tensor([[*ids, *action]]), use_cache=False).logits[0, len(ids) - 1 : -1]


def plain_scores(model, marks=(), of=lambda logits: logits.log_softmax(1)):
    def score(row, action):
        return of(plain_logits(model, row, action, marks))[range(len(action)), action].sum()

    return torch.stack([torch.stack([score(row, action) for action in ACTIONS]) for row in ROWS[0]])


@pytest.mark.parametrize("kind", FAMILIES)
def test_scores_and_their_gradients_equal_those_of_a_plain_pass(kind):
    model = tiny(kind)
    policy = LanguagePolicy(model, ACTIONS, PolicySettings(lora_rank=0))
    assert FAMILIES[kind][1] in (None, policy.scorer.shares_prompt)
    scores = policy.afresh(ROWS).heads[0].logits[0], plain_scores(model)
    torch.testing.assert_close(*scores, atol=1e-4, rtol=0)
    gradients = (torch.autograd.grad(each.sum(), list(model.parameters())) for each in scores)
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("kind", FAMILIES)
def test_lora_adapts_all_of_the_attention_and_nothing_else(kind):
    policy = LanguagePolicy(tiny(kind), ACTIONS, PolicySettings())
    adapted = [name.partition(".lora_")[0] for name in policy.state_dict() if "lora" in name]
    assert {name.rpartition(".")[2] for name in adapted} == set(FAMILIES[kind][2].split())
    assert not any("mlp" in name for name in adapted)


def test_an_action_follows_the_marks_that_open_a_target():
    model = tiny("bart")
    policy = LanguagePolicy(model, ACTIONS, PolicySettings(), decoder_opening(model, [0, 5, 2], marks=1))
    found = policy.afresh(ROWS).heads[0].logits[0]
    torch.testing.assert_close(found, plain_scores(model, marks=[0]), atol=1e-4, rtol=0)
    assert not torch.allclose(found, plain_scores(model), atol=1e-2)


@pytest.mark.parametrize("kind", ["t5", "gpt2"])
def test_raw_logits_can_be_summed(kind):
    model = tiny(kind)
    found = (
        LanguagePolicy(model, ACTIONS, PolicySettings(action_score="logits")).afresh(ROWS).heads[0].logits[0]
    )
    torch.testing.assert_close(found, plain_scores(model, of=lambda logits: logits), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("kind", "most"), [("bert", 14), ("roberta", 12)])
def test_the_longest_input_is_the_longest_that_the_model_takes(kind, most):
    model, tokenizer = tiny(kind), SimpleNamespace(model_max_length=10**30)
    assert longest_input(kind, model, tokenizer) == longest_input(kind, model, tokenizer, 14, True) == most
    model(input_ids=torch.full((1, most), 5))
    with pytest.raises((IndexError, RuntimeError)):
        model(input_ids=torch.full((1, most + 1), 5))
    with pytest.raises(InputError, match=f"at most {most} tokens"):
        longest_input(kind, model, tokenizer, most + 1)


@pytest.mark.parametrize("kind", ["t5", "gpt2", "embedding", "frozen-gru", "frozen-cls", "frozen-cnn"])
def test_an_output_depends_on_its_own_text_and_not_on_its_batch(kind):
    if kind in ("t5", "gpt2"):
        network = LanguagePolicy(tiny(kind), [(1,), (2,)], PolicySettings(action_heads=True))
    else:
        network = TextNetwork(EncoderSettings(kind, cache_mb=0), 20, 2, tiny("bert"))
    together, alone = network.afresh(ROWS), [network.afresh(row) for row in ROWS.split(1, 1)]
    torch.testing.assert_close(
        together.heads[0].logits, torch.cat([view.heads[0].logits for view in alone], 1)
    )
    torch.testing.assert_close(together.values, torch.cat([view.values for view in alone], 1))
    assert len(together.values.unique()) == 3


def test_frozen_features_are_read_once_and_kept_within_the_limit():
    model, read = tiny("bert"), []
    model.register_forward_hook(lambda module, inputs, output: read.append(len(output[0])))
    states, texts = FrozenStates(model, cache_bytes=210), ROWS[0].long().T  # 40 bytes a token
    first = states(texts)
    assert torch.equal(states(texts[:3, 1:]), first[:3, 1:]) and read == [3]
    states(texts[:, :1])
    assert read == [3, 1] and states.cached_bytes <= 210


def test_standardised_states_keep_only_what_differs_between_texts():
    states = StandardisedStates(tiny("bert"), 10**6, first_only=False, longest=9)
    texts = torch.tensor([[3, 4, 5], [3, 4, 6], [3, 4, 7]]).T
    states.fit(texts)
    found = states(texts)
    torch.testing.assert_close(found.mean(1), torch.zeros(3, 8), atol=1e-5, rtol=0)
    assert found.square().mean() == pytest.approx(1, abs=1e-4)
    assert torch.equal(found, states(texts))  # the cache is left as it was
