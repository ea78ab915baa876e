"""`experiment.text_gym`: every encoder learns, and its runs can be scored, resumed and dumped."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import transformers

from analysis import load_run
from analysis.core.errors import InputError
from experiment import evaluate, play, text_gym
from experiment.text_gym.model import TextModel
from tests.older_runs import forget_settings

STORED = Path(__file__).parents[1] / "fixtures" / "text-gym-format-1"
CUE = {
    "env": "tests.toy_worlds:Recall-v0",
    "env_args": {"delay": 0},
    "translator": "tests.toy_worlds:Teller",
    "rollout_steps": 8,
    "learning_rate": 3e-3,
    "evaluate_every": 100,
    "report": False,
}


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    """A folder with a small random encoder."""
    folder, words = tmp_path_factory.mktemp("bert"), ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "say", "yes", "no"]
    transformers.BertTokenizer(vocab={word: index for index, word in enumerate(words)}).save_pretrained(
        folder
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.BertConfig(vocab_size=len(words), initializer_range=0.3, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("encoder", ["embedding", "frozen-gru", "frozen-cls", "frozen-cnn"])
def test_every_encoder_learns_to_read(encoder, bert, tmp_path):
    run = load_run(text_gym.train(text_encoder=encoder, model=bert, frames=4000, out=tmp_path, **CUE))
    untrained, trained = run.scores["success"]
    assert untrained < 0.65 and trained > 0.85


@pytest.mark.parametrize("standardise", [True, False])
def test_a_frozen_encoder_reopens_with_its_scale_or_with_none_if_older(standardise, bert, tmp_path):
    settings = {"text_encoder": "frozen-cls", "model": bert, "standardise": standardise}
    run = text_gym.train(frames=256, out=tmp_path, **settings, **CUE)
    if not standardise:
        forget_settings(run, "standardise")
    weights = TextModel.open(run, allow_import=True, device="cpu")[0].network.state_dict()
    assert ("encoder.states.centres" in weights) == standardise
    assert not standardise or weights["encoder.states.deviation"] != 1


def test_the_default_encoder_balances_a_pole_and_its_weights_start_another_run(tmp_path):
    few = {"evaluation_episodes": 10, "validation_episodes": 0, "report": False}
    first = text_gym.train(frames=8000, evaluate_every=100, out=tmp_path / "first", workers=2, **few)
    run = load_run(first)
    assert run.final.loc["eval", "return"] > 2 * run.random["return"]
    second = load_run(text_gym.train(warm_start=first, frames=0, out=tmp_path / "second", **few))
    assert second.final.loc["eval", "return"] == run.final.loc["eval", "return"]


def test_the_best_round_is_chosen_on_other_episodes_than_it_is_scored_on(tmp_path, capsys):
    text_gym.train(preset="smoke", frames=640, evaluate_every=1, max_steps=30, out=tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    validated, scored = ([r[name]["return"] for r in summary["rounds"]] for name in ("validation", "eval"))
    best = summary["best_round"] - 1
    assert validated[best] == max(validated) and validated != scored
    capsys.readouterr()
    evaluate.main([str(tmp_path), "--best", "--json"])
    assert json.loads(capsys.readouterr().out)["eval"]["return"] == scored[best]
    rates = load_run(tmp_path).training["charts/learning_rate"].dropna().tolist()
    assert rates == pytest.approx([rates[0] * left / 5 for left in (5, 4, 3, 2, 1)])
    assert "data:image/gif" in (tmp_path / "report.html").read_text()


def test_play_dumps_an_episode(tmp_path):
    run, file = shutil.copytree(STORED, tmp_path / "run"), tmp_path / "new" / "episode.jsonl"
    play.main([str(run), "--episodes", "1", "--out", str(file), "--env-args", "future_horizon=2"])
    start, *steps = map(json.loads, file.read_text().splitlines())
    assert "lake" in start["info"]["description"] and len(start["info"]["future_summary"]) == 6
    assert [step["reward"] for step in steps] == [0, 0, 0, 0, 0, 1] and steps[-1]["terminated"]
    assert steps[-1]["observation"] == "You are in row 3 and column 3."


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--env Pendulum-v1", "discrete actions"),
        ("--env Letter-5x5-v0", "no translator"),
        ("--translator json:loads", "subclass"),
        ("--max-length 5", "none is ever cut"),
        ("--cache-mb 5", "frozen"),
        ("--env-args future_horizon=-1", "future_horizon"),
        ("--text-encoder frozen-cls --model {bert} --max-length 600", "at most 512 tokens"),
        ("--text-encoder frozen-cls --model ./no/such/folder", "Cannot load the model"),
    ],
)
def test_bad_input_is_refused_before_a_folder_is_made(flags, message, bert, tmp_path):
    with pytest.raises(InputError, match=message):
        text_gym.main([*flags.format(bert=bert).split(), "--out", str(tmp_path / "run")])
    assert not list(tmp_path.iterdir())
