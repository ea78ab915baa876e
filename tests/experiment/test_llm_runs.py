"""`experiment.llm`, with small models."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import imageio.v3 as imageio
import pytest
import torch
import transformers

from analysis import load_run
from analysis.core.errors import InputError
from experiment import evaluate, llm, play
from experiment.core.pretrained import load_language_model, load_tokenizer
from experiment.core.run_folder import RunFolder
from experiment.llm.model import LanguageModel
from experiment.llm.resolve import resolve
from experiment.single.rounds import stored_state
from learners.core.optimiser import under
from tests.older_runs import forget_settings

STORED = Path(__file__).parents[1] / "fixtures" / "llm-format-1"
EASY = {"env": "tests.toy_levels:Turn-v0", "actions": ["restricted"], "probes": "none", "report": False}
EASY |= {
    "worlds": 16,
    "rollout_steps": 4,
    "minibatches": 2,
    "evaluation_episodes": 50,
    "evaluate_every": 1000,
}


def smoke(out, **settings):
    short = {"preset": "smoke", "env_args": {"max_steps": 12}, "report": False}
    return llm.train(**short | settings, out=out)


def success(run):
    return load_run(run).final.loc["eval", "success"]


def state(run, round=None):
    return stored_state(RunFolder(run), round)


@pytest.fixture(scope="module")
def gpt(tmp_path_factory):
    """A folder with a small random causal model."""
    folder, tokenizer = tmp_path_factory.mktemp("gpt"), load_tokenizer("distilbert/distilgpt2")
    tokenizer.save_pretrained(folder)
    config = transformers.GPT2Config(n_positions=256, n_embd=8, n_layer=1, n_head=2)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    "settings", [{"model": "tiny"}, {"model": "tiny", "action_heads": True}, {"model": "drrn"}], ids=str
)
def test_it_learns_from_reward_alone(settings, tmp_path):
    run = load_run(llm.train(frames=2000, out=tmp_path, **EASY | settings))
    assert run.final.loc["eval", "success"] > 0.8 and run.random["success"] < 0.6


def test_it_clones_the_bot_and_then_teaches_another(tmp_path):
    cloning = EASY | {"model": "tiny", "frames": 0, "cloning_frames": 1000, "cloning_rate": 0.005}
    first = llm.train(out=tmp_path / "first", **cloning)
    second = llm.train(out=tmp_path / "second", teacher=first, seed=1, **cloning)
    assert load_run(first).scores["success"].iloc[0] < 0.6
    assert success(first) > 0.8 and success(second) > 0.8


def test_a_run_has_phases_baselines_probes_and_a_report(tmp_path):
    run = smoke(tmp_path, report=True, probes="two", env_args={"max_steps": 8}, evaluate_every=2)
    summary = json.loads((run / "summary.json").read_text())
    assert [(r["phase"], r["step"]) for r in summary["rounds"]] == [
        ("zero-shot", 0),
        ("cloning", 32),
        ("reward", 96),
    ]
    assert summary["bot"]["success"] == 1
    probes = load_run(run).training.filter(like="probes/").dropna()
    assert probes.shape == (3, 2 * 3) and probes.sum(axis=1).tolist() == pytest.approx([2] * 3)
    assert "expecting turn left" in (run / "report.html").read_text()
    play.main([str(run), "--episodes", "1", "--out", str(tmp_path / "clip.gif")])
    frame = imageio.imread(tmp_path / "clip.gif")[0]
    assert frame.shape[1] > 800 and (frame[:, 420:] < 100).any()  # text beside the picture


def test_cloning_in_rounds_from_a_teacher_whose_code_is_not_run(tmp_path):
    teacher = shutil.copytree(STORED, tmp_path / "teacher")
    config = json.loads((teacher / "config.json").read_text())
    config["settings"]["env"] = "no_such_module:Level-v0"
    (teacher / "config.json").write_text(json.dumps(config))
    run = smoke(tmp_path / "pupil", teacher=teacher, cloning_frames=96, cloning_rounds=2, frames=0)
    assert load_run(run).rounds["step"].tolist() == [0, 64, 96]


def test_a_warm_start_on_a_harder_level_gets_the_actions_that_it_needs():
    assert resolve({"warm_start": STORED, "env": "BabyAI-PickupLoc-v0"}).task.actions == ("canonical",)


def test_with_six_actions_there_are_eleven_probes(tmp_path):
    run = smoke(tmp_path, actions=["canonical"], env_args={"max_steps": 2}, frames=0)
    assert load_run(run).training.filter(like="probes/").shape[1] == 11 * 6


def test_generalisation_tests_are_one_table(tmp_path, capsys):
    level = {"env": "BabyAI-MixedTrainLocal-v0", "env_args": {"max_steps": 4}}
    run = smoke(tmp_path, model="drrn", frames=0, cloning_frames=0, **level)
    capsys.readouterr()
    evaluate.main([str(run), "--generalisation", "--json", "--evaluation-episodes", "3"])
    tests = json.loads(capsys.readouterr().out)["generalisation"]
    assert len(tests) == 14 and tests["unseen combinations"]["env"] == "BabyAI-MixedTestLocal-v0"
    assert sum(task["eval"]["episodes"] for task in tests["no change"]["tasks"].values()) == 3
    assert all(
        test["interval"][0] - 1e-9 <= test["eval"]["success"] <= test["interval"][1]
        for test in tests.values()
    )


def test_accumulated_gradients_are_those_of_the_whole_minibatch(tmp_path):
    whole, in_passes = (state(smoke(tmp_path / str(size), pass_size=size)) for size in (0, 5))
    torch.testing.assert_close(in_passes, whole, atol=1e-4, rtol=1e-3)


def test_two_processes_make_the_updates_of_one(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        place = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "WORLD_SIZE": "2"}
    place["GLOO_SOCKET_IFNAME"] = "lo" if sys.platform == "linux" else "lo0"
    flags = ["--preset", "smoke", "--no-report", "--device", "cpu", "--out", str(tmp_path / "two")]
    flags += ["--env-args", "max_steps=12"]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "experiment.llm", *flags],
            env=os.environ | place | {"RANK": rank, "LOCAL_RANK": rank},
        )
        for rank in "01"
    ]
    try:
        alone = smoke(tmp_path / "one", device="cpu")
        assert [process.wait(200) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    torch.testing.assert_close(state(tmp_path / "two"), state(alone), atol=1e-4, rtol=1e-3)
    first, last = (under("weights", state(alone, round)) for round in (1, None))
    assert max((first[name] - last[name]).abs().max() for name in first) > 2e-3


def test_a_damaged_last_checkpoint_falls_back_to_the_one_before(tmp_path, capsys):
    last = smoke(tmp_path, evaluate_every=1) / "checkpoints" / "round-004.safetensors"
    last.write_bytes(last.read_bytes()[:-100])
    capsys.readouterr()
    evaluate.main([str(tmp_path), "--json"])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["frames"] == 64 and "Falling back to round 3" in printed.err
    llm.train(out=tmp_path, resume=True)
    assert "Falling back to round 3" in capsys.readouterr().err
    assert load_run(tmp_path).training["charts/update"].dropna().tolist() == [1, 2, 3]
    assert state(tmp_path, 4)["moments.0.step"] == 2 * 2 * 2


def test_shaping_changes_the_reward_once_the_policy_has_moved(tmp_path):
    log = load_run(smoke(tmp_path, shaping=1.0, env_args={"max_steps": 4}, cloning_frames=0)).training
    gaps = (log["charts/rreturn_mean"] - log["charts/return_mean"]).dropna().abs().tolist()
    assert gaps[0] < 1e-4 < 1e-2 < gaps[1]


def test_a_causal_model_trains_only_its_lora_and_heads(gpt, tmp_path):
    run = smoke(tmp_path / "run", model=gpt)
    first, last = (under("weights", state(run, round)) for round in (1, None))
    assert all("lora" in name or name.startswith("critic") for name in last)
    assert not any(torch.equal(first[name], last[name]) for name in last)
    again = smoke(tmp_path / "again", warm_start=run, frames=0)
    assert load_run(again).final.loc["eval", "return"] == load_run(run).final.loc["eval", "return"]


def test_a_chat_template_holds_the_prompt_and_the_action_is_the_reply(gpt, tmp_path):
    folder, tokenizer = shutil.copytree(gpt, tmp_path / "chat"), load_tokenizer(gpt)
    tokenizer.chat_template = "User: {{ messages[0].content }}{{ '\\nReply:\\n' * add_generation_prompt }}"
    tokenizer.save_pretrained(folder)
    run = smoke(tmp_path / "run", model=str(folder), chat_template=True, frames=0, cloning_frames=0)
    model = LanguageModel.open(run, allow_import=False, device="cpu")[0]
    row = model.rows("Go. ")
    assert tokenizer.decode((row[row > 0] - 1).astype(int)) == "User: Go.\nReply:\n"
    assert tokenizer.decode(model.network.actions[0]) == "turn left"


def test_barts_actions_follow_its_opening_mark(tmp_path):
    load_tokenizer("FacebookAI/roberta-base").save_pretrained(tmp_path)  # the same as BART's
    sizes = {
        "d_model": 16,
        "encoder_layers": 1,
        "decoder_layers": 1,
        "encoder_ffn_dim": 4,
        "decoder_ffn_dim": 4,
    }
    transformers.BartForConditionalGeneration(transformers.BartConfig(**sizes)).save_pretrained(tmp_path)
    for marks, opening in (True, (2, 0)), (False, (2,)):
        settings = resolve({"model": str(tmp_path), "target_marks": marks})
        model = LanguageModel(settings, {"actions": 2, "action_names": ["turn left", "drop"]})
        assert model.network.scorer.opening == opening


def test_a_run_from_before_the_choice_of_lora_layers_keeps_its_own(gpt, tmp_path):
    run = smoke(tmp_path, model=gpt, lora_layers="named", cloning_frames=0, frames=32)
    forget_settings(run, "lora_layers", "target_marks")
    llm.train(out=run, resume=True, frames=64)
    assert {name.split(".")[-4] for name in under("weights", state(run)) if "lora" in name} == {"c_attn"}


def test_ppo_alone_has_its_own_defaults_which_no_preset_takes():
    flags = {}, {"cloning_frames": 0}, {"preset": "published", "lora_rank": 8}, {"model": "tiny"}
    assert [resolve(each).ppo.entropy for each in flags] == [0.01, 0.15, 0.01, 0.05]


def test_weights_start_pretrained_random_or_with_the_embeddings_alone(gpt):
    pretrained, *others = (
        load_language_model(gpt, kind).state_dict() for kind in ("pretrained", "embeddings", "random")
    )
    kept = [
        [
            torch.equal(each[f"transformer.{name}.weight"], pretrained[f"transformer.{name}.weight"])
            for name in ("wte", "h.0.attn.c_attn")
        ]
        for each in others
    ]
    assert kept == [[True, False], [False, False]]


def test_a_t5_with_its_own_output_layer_keeps_it_apart_from_the_embeddings(tmp_path):
    sizes = {"model_type": "t5", "vocab_size": 9, "d_model": 4, "d_ff": 4, "num_layers": 1}
    (tmp_path / "config.json").write_text(json.dumps(sizes | {"tie_word_embeddings": False}))
    model = load_language_model(str(tmp_path), "random")
    assert not torch.equal(model.lm_head.weight, model.shared.weight)


def test_a_model_that_only_encodes_is_refused(gpt, tmp_path):
    config = transformers.BertConfig(hidden_size=4, num_hidden_layers=1, num_attention_heads=1)
    transformers.BertModel(config).save_pretrained(tmp_path)
    load_tokenizer(gpt).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="seq2seq or causal"):
        smoke(tmp_path / "run", model=str(tmp_path))


def test_a_models_own_code_is_never_run(tmp_path):
    (tmp_path / "config.json").write_text(
        json.dumps({"model_type": "mine", "auto_map": {"AutoConfig": "mine.Mine"}})
    )
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="own code, which is never run"):
        smoke(tmp_path / "run", model=str(tmp_path))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["config.json", "mine.py"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model ./no/such/folder", "Cannot load the model"),
        ("--model {gpt} --max-length 999", "at most 256 tokens"),
        ("--model {gpt} --history 3", "none is ever cut"),
        ("--model {gpt} --chat-template", "no chat template"),
        ("--model {gpt} --weights random --lora-rank 4", "LoRA"),
        ("--weights embeddings", "no pretrained weights"),
        ("--env CartPole-v1", "not a BabyAI level"),
        ("--env BabyAI-PickupLoc-v0 --actions restricted", "--actions canonical"),
        ("--actions left", "neither a set"),
        ("--actions ! ?", "cannot tell the actions"),
        ("--model drrn --clip 0.1", "no effect"),
        ("--teacher nowhere", "config.json"),
    ],
)
def test_bad_input_is_refused_before_a_folder_is_made(flags, message, gpt, tmp_path):
    with pytest.raises(InputError, match=message):
        llm.main(["--preset", "smoke", *flags.format(gpt=gpt).split(), "--out", str(tmp_path / "run")])
    assert not list(tmp_path.iterdir())
