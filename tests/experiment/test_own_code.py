"""The user's code as objects: named, recorded, given its arguments, and needed again by a stored run."""

import json
import re
import runpy
import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
import torch

import analysis
import experiment
from analysis.core.errors import InputError
from analysis.report import write_paper, write_report
from analysis.report.methods import run_methods
from examples.conflict import Market
from experiment import evaluate, iterated, play
from experiment.core.importing import using_code
from experiment.core.settings import build
from experiment.core.sources import changes, describe
from experiment.iterated import train
from experiment.iterated.own_code import with_names
from experiment.iterated.parts import Parts
from experiment.iterated.settings import Settings

TINY = {
    "scenario": "signalling",
    "attributes": (3, 3),
    "learner": "mlp",
    "generations": 1,
    "first_updates": 2,
    "later_updates": 2,
    "worlds": 16,
    "evaluation_episodes": 20,
    "report": False,
}
SPEAKER = """
from torch import nn

class Speaker(nn.Module):
    def __init__(self, features, vocabulary, length, width=4):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(features, width), nn.Linear(width, vocabulary))

    def forward(self, meanings, previous, state):
        return self.layers(meanings).expand(len(previous), -1, -1), None

class Other(Speaker):
    pass
"""
ERASE = """
import torch

FLOOR = 0.0

def kept(symbols, generator, rate):
    return torch.rand(symbols.shape[:2], generator=generator) >= max(rate, FLOOR)

def erase(symbols, generator, rate=0.5):
    return symbols * kept(symbols, generator, rate)[..., None]
"""


def erase(symbols, generator, rate=0.5):
    return symbols * (torch.rand(symbols.shape[:2], generator=generator) >= rate)[..., None]


def eraser(rate):
    return lambda symbols, generator: erase(symbols, generator, rate)


class Erase:
    whole_messages = True

    def __init__(self, rate):
        self.rate, self.calls = rate, 0

    def __call__(self, symbols, generator):
        self.calls += 1
        return erase(symbols, generator, self.rate)


@dataclass(slots=True)
class Slotted:
    rate: float

    def __call__(self, symbols, generator):
        return erase(symbols, generator, self.rate)


def first(interaction, weight, power=1):
    return weight, power


def second(interaction, weight=0, shift=0):
    return weight, shift


def entropy(interaction):
    return None


def topsim(generation):
    return 0


def words(generation, scale=1):
    return scale * len(set(generation.words))


def parts_of(**given):
    codes = {}
    settings = build(Settings, with_names(given, codes))
    with using_code(codes):
        return Parts(settings)


def loaded(path, source):
    """What a module with this `source` defines, as a notebook would hold it: under no importable name."""
    path.write_text(source)
    return runpy.run_path(str(path), run_name="__main__")


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Saves the module `mine`, as a new process would find it."""

    def save(source):
        (tmp_path / "mine.py").write_text(source)
        sys.modules.pop("mine", None)

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield save
    sys.modules.pop("mine", None)


@pytest.mark.parametrize(
    ("losses", "arguments", "expected"),
    [
        ([first, second], {"weight": 2, "shift": 3}, [(2, 1), (2, 3)]),
        ([first, second], {"weight": 2, "second.weight": 5}, [(2, 1), (5, 0)]),
        ([first, second], {"first": {"weight": 4, "power": np.int64(2)}}, [(4, 2), (0, 0)]),
        ([partial(first, weight=7, power=2), second], {}, [(7, 2), (0, 0)]),
        ([partial(first, weight=7, power=2), second], {"weight": 1}, [(1, 2), (1, 0)]),
        (partial(first, weight=(1, 2)), {"power": 3}, [((1, 2), 3)]),
        (f"{__name__}:second", {"shift": 1}, [(0, 1)]),
    ],
)
def test_each_function_of_a_list_gets_its_arguments(losses, arguments, expected):
    assert [loss(None) for loss in parts_of(losses=losses, losses_args=arguments).losses] == expected


def test_a_part_keeps_its_name_and_attributes_and_two_lambdas_stay_apart():
    parts = parts_of(channel=Erase(0.1), reward=lambda interaction: 1, hand_over=lambda lineage: 2)
    assert (parts.channel.__name__, parts.channel.whole_messages) == ("Erase", True)
    assert (parts.reward(None), parts.hand_over(None)) == (1, 2)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"channel": erase, "channel_args": {"rat": 1}}, "'rat' of --channel-args: erase takes rate"),
        ({"channel": erase, "channel_args": {"generator": 1}}, "Nothing uses the argument 'generator'"),
        ({"channel_args": {"rate": 1}}, "channel"),
        ({"losses": [second], "losses_args": {"first.weight": 1}}, "Nothing uses .*'first.weight'"),
        ({"losses": [second], "losses_args": {"weight": 1, "second.weight": 2}}, "Nothing uses .*'weight'"),
        ({"losses": [second], "losses_args": {"second": {"shift": 1}, "second.shift": 2}}, "twice"),
        ({"losses": first}, "no value for its parameter weight. Give --losses-args weight=VALUE"),
        ({"channel": lambda symbols: symbols}, r"is called with \(symbols, generator\)"),
        ({"hand_over": lambda: None}, r"hand-over <lambda> .* is called with \(lineage\)"),
        ({"hand_over": lambda lineage, teacher: None}, "no value for its parameter teacher"),
        (
            {"measures": lambda meanings, words: 0},
            r"called with \(generation\), and has no value for .* words",
        ),
        ({"channel": Erase}, "is a class"),
        ({"channel": "os.getcwd"}, "as module:name"),
        ({"losses": [lambda interaction: 1, lambda interaction: 2]}, "Two losses are called <lambda>"),
        ({"losses": [entropy]}, "entropy has the name of one of Glossogeny's"),
        ({"measures": [topsim]}, "topsim has the name of one of Glossogeny's"),
        ({"channel": erase, "channel_args": {"rate": object()}}, "functools.partial"),
        ({"speaker": torch.nn.Linear(1, 1)}, "instance of Linear. Give the class"),
        ({"scenario": Market()}, "instance of Market. Give the class"),
    ],
)
def test_a_part_that_cannot_work_is_refused_before_a_folder_is_made(settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        train(out=tmp_path / "run", **TINY | settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("rate=0.5):\n", 'rate = 0.5):  # why\n\n    """What."""\n', []),
        ("import torch", "import torch\n\nOTHER = 1", []),
        ("[..., None]", "[..., None] * 1", ["its source"]),
        (">= max", "> max", ["the source of kept"]),
        ("FLOOR = 0.0", "FLOOR = 0.1", ["the value of kept.FLOOR"]),
    ],
)
def test_what_counts_as_a_change(old, new, changed, tmp_path):
    before = describe(loaded(tmp_path / "a.py", ERASE)["erase"])
    assert changes(before, describe(loaded(tmp_path / "b.py", ERASE.replace(old, new))["erase"])) == changed


def test_captured_values_count_but_a_parts_own_state_and_secrets_are_not_recorded():
    assert changes(describe(eraser(0.1)), describe(eraser(0.2))) == ["the value of rate"]
    assert changes(describe(eraser(np.ones(2))), describe(eraser(np.zeros(2)))) == ["the value of rate"]
    assert changes(describe(eraser(max)), describe(eraser(min))) == ["the value of rate"]
    assert changes(describe(Slotted(0.1)), describe(Slotted(0.2))) == ["the value of rate"]
    assert changes(describe(Erase(0.1)), describe(Erase(0.2))) == ["the value of rate"]
    channel, seen, key = Erase(0.1), [], "a secret"

    def spy(symbols, generator):
        seen.append(key)
        return channel(symbols, generator)

    before = describe(spy)
    spy(torch.ones(1, 1, 2), None)
    assert not changes(before, describe(spy)) and "key" in before["values"] and key not in str(before)


def test_a_network_counts_by_its_weights_and_a_librarys_decorator_adds_no_source():
    network = torch.nn.Linear(20, 20)

    @torch.no_grad()
    def judged(interaction):
        return network(interaction)

    before = describe(judged)
    assert before["source"].startswith("@torch.no_grad()") and before["helpers"] == {}
    torch.nn.init.zeros_(network.weight)
    assert changes(before, describe(judged)) == ["the value of network.weights"]


def test_lambdas_on_one_line_and_code_without_a_source_are_told_apart():
    one, two, nested = (lambda x: x + 1), (lambda x: 2), (lambda x: lambda y: x * y)
    sources = [describe(each)["source"] for each in (one, two, nested, nested(2))]
    assert sources == ["lambda x: x + 1", "lambda x: 2", "lambda x: lambda y: x * y", "lambda y: x * y"]
    same, again, other = (describe(eval(f"lambda x: x + {n}")) for n in (1, 1, 2))
    assert not changes(same, again) and changes(same, other) == ["its source"]


def test_a_run_records_its_classes_and_needs_them_again(tmp_path, generations):
    cell = loaded(tmp_path / "cell.py", SPEAKER)
    speaker = partial(cell["Speaker"], width=8)
    whole = train(out=tmp_path / "whole", speaker=speaker, **TINY | {"generations": 2})
    run = train(out=tmp_path / "run", speaker=speaker, **TINY)
    (part,) = analysis.Run(run).parts
    assert (part["setting"], part["name"], part["arguments"]) == ("speaker", "Speaker", {"width": 8})
    assert part["source"].startswith("class Speaker(") and part["source"] in SPEAKER

    for attempt in partial(train, resume=True, out=run), partial(experiment.load_agent, run):
        with pytest.raises(InputError, match=r"needs its speaker Speaker.*speaker=Speaker"):
            attempt(allow_import=True)
        for other in cell["Other"], "gru", partial(cell["Speaker"], width=4):
            with pytest.raises(InputError, match="other settings"):
                attempt(speaker=other)
    train(resume=True, out=run, generations=2, speaker=cell["Speaker"])
    assert generations(run) == generations(whole)
    agent = experiment.load_agent(run, speaker=speaker)
    assert agent.speak(agent.meanings) == analysis.Run(run).words()["symbols"].tolist()


def test_a_changed_part_stops_a_run_until_the_change_is_allowed(module, tmp_path):
    module(ERASE)
    run = train(out=tmp_path / "run", channel="mine:erase", **TINY)
    resuming = ["--resume", "--out", str(run), "--generations", "2", "--allow-import"]
    module(ERASE.replace(">= max", "> max"))
    scoring = [str(run), "--allow-import"]
    for main, flags in (iterated.main, resuming), (evaluate.main, scoring), (play.main, scoring):
        with pytest.raises(InputError, match=r"channel erase has changed.*source of kept.*-changed-code"):
            main(flags)
    with pytest.raises(InputError, match="channel erase has changed"):
        iterated.main([*resuming, "--dry-run"])
    evaluate.main([*scoring, "--allow-changed-code"])
    iterated.main([*resuming, "--allow-changed-code"])
    evaluate.main(scoring)  # the new version is now the run's
    (part,) = analysis.Run(run).parts
    assert "> max" in part["helpers"]["kept"] and ">= max" in part["earlier"][0]["helpers"]["kept"]
    assert "The code of erase was changed after generation 1." in write_report([run]).read_text()


def test_a_settings_file_is_held_to_the_code_of_the_run_that_it_resumes(module, tmp_path):
    module(ERASE + "\ndef other(symbols, generator):\n    return symbols\n")
    run, file = train(out=tmp_path / "run", channel="mine:erase", **TINY), tmp_path / "mine.toml"
    resume = partial(train, config=file, resume=True, generations=2)
    file.write_text("channel = 'mine:other'")
    with pytest.raises(InputError, match="--allow-import"):
        resume(out=run)
    with pytest.raises(InputError, match="its --channel is erase"):
        resume(out=run, allow_import=True)
    file.write_text(f"out = '{run}'\nchannel = 'mine:erase'")
    module(ERASE.replace(">= max", "> max"))
    with pytest.raises(InputError, match="channel erase has changed"):
        resume(allow_import=True)
    assert len(analysis.Run(resume(allow_import=True, allow_changed_code=True)).generations) == 2


def test_a_command_finds_a_notebooks_part_in_a_module(module, tmp_path, capsys):
    run = train(out=tmp_path / "run", channel=loaded(tmp_path / "cell.py", ERASE)["erase"], **TINY)
    module("# Now in a file.\n" + ERASE)
    with pytest.raises(InputError, match="--parts channel=module:name"):
        evaluate.main([str(run), "--allow-import"])
    capsys.readouterr()
    evaluate.main([str(run), "--json", "--parts", "channel=mine:erase"])
    stored = json.loads((run / "summary.json").read_text())
    assert json.loads(capsys.readouterr().out)["generations"][0]["seen"] == stored["generations"][0]["seen"]
    iterated.main(["--resume", "--out", str(run), "--generations", "2", "--channel", "mine:erase"])
    assert len(analysis.Run(run).generations) == 2


def test_a_run_without_recorded_source_still_resumes(module, tmp_path):
    module(ERASE)
    run = train(out=tmp_path / "run", channel="mine:erase", **TINY)
    config = json.loads((run / "config.json").read_text())
    del config["parts"]
    (run / "config.json").write_text(json.dumps(config))
    (run / "checksums.json").unlink()
    assert analysis.Run(run).parts == []
    train(resume=True, out=run, generations=2, allow_import=True)
    assert [part["name"] for part in analysis.Run(run).parts] == ["erase"]


def test_an_agent_needs_only_the_parts_that_bear_on_it(tmp_path):
    parts = {
        "channel": eraser(1.0),
        "losses": lambda interaction: None,
        "never_seen": lambda meaning: meaning == (0, 0),
        "measures": words,
    }
    run = train(out=tmp_path / "run", **TINY | parts)
    agent = experiment.load_agent(run)
    assert agent.speak(agent.meanings) == analysis.Run(run).words()["symbols"].tolist()
    with pytest.raises(InputError, match="needs its channel <lambda>"):
        experiment.cross_play([agent], 10)
    with pytest.raises(InputError, match=r"has changed.*the value of rate"):
        experiment.load_agent(run, channel=eraser(0.0))
    assert experiment.cross_play([experiment.load_agent(run, channel=eraser(1.0))], 10).shape == (1, 1)
    with pytest.raises(InputError, match="needs its loss <lambda>"):
        train(resume=True, out=run, **{name: parts[name] for name in parts if name != "losses"})


def test_the_report_and_the_paper_name_the_parts_and_run_none(module, tmp_path):
    module(
        "def keep(lineage, note=''):\n    return lineage.agent(lineage.number - 1)  # <script>\n"
        "def corner(meaning):\n    return meaning == (0, 0)\n"
    )
    parts = {"hand_over": "mine:keep", "hand_over_args": {"note": "<b>_%"}, "never_seen": "mine:corner"}
    parts |= {"channel": eraser(0.25), "measures": partial(words, scale=2), "generations": 2}
    run = train(out=tmp_path / "run", **TINY | parts)
    module("raise SystemExit")
    stored = analysis.Run(run)
    assert stored.generations.loc[2, "words"] == 2 * stored.words()["word"].nunique()
    page, paper = write_report([run]).read_text(), write_paper(run)
    assert "keep(note=&#34;&lt;b&gt;_%&#34;)" in page and "&lt;script&gt;" in page and "<script>" not in page
    assert "Your measures" in page and "| Words |" in (paper / "results.md").read_text()
    assert (paper / "figures/words.pdf").exists()
    methods = (paper / "methods.md").read_text()
    for phrase in "with rate=0.25", "words(scale=2)", "chosen by corner", "lived on", "The function keep(":
        assert phrase in methods
    assert "imitated" not in methods and "replaced the agent" not in methods
    assert r"\textless{}b\textgreater{}\_\%" in (paper / "methods.tex").read_text()


def test_the_methods_of_a_batched_game_name_it_and_no_landmarks(tmp_path):
    settings = {name: value for name, value in TINY.items() if name != "attributes"}
    run = train(out=tmp_path, **settings | {"scenario": partial(Market, greed=0.5), "message_length": 2})
    methods = (write_paper(run) / "methods.md").read_text()
    assert "played the game Market(greed=0.5)." in methods and "A message had 2 symbols" in methods
    assert "landmark" not in methods


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [
        (
            {"learner": "tests.toy_learners:Sized", "scenario": "iterated"},
            r"An agent was the learner Sized[^,]*\. It learnt",
        ),
        ({"speaker": "tests.experiment.test_own_code:Plain"}, r"\(mlp\), the listener of width 64\."),
    ],
)
def test_the_methods_give_a_width_only_to_our_networks(settings, sentence, tmp_path):
    assert re.search(sentence, run_methods(analysis.load_run(train(out=tmp_path, **TINY | settings)))[0])


class Plain(torch.nn.Module):
    def __init__(self, features, vocabulary, length):
        super().__init__()
        self.logits = torch.nn.Linear(features, vocabulary)

    def forward(self, meanings, previous, state):
        return self.logits(meanings).expand(len(previous), -1, -1), state
