"""Populations on graphs, and the ways of handing a language on."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch

import analysis
from analysis import figures
from analysis.core.errors import InputError
from experiment import evaluate, iterated, load_agent, play
from experiment.core import builder
from experiment.core.checkpoints import load_checkpoint
from experiment.files.edge_files import read_edges
from experiment.iterated import hand_overs, method, train
from experiment.iterated.generation_view import GenerationView
from experiment.iterated.lineage import Lineage
from experiment.iterated.lineage_view import LineageView
from experiment.iterated.measures import ease_of_teaching
from experiment.iterated.population import Population
from experiment.iterated.resolve import resolve
from experiment.iterated.settings import PopulationSettings
from learners.batched.crowd import Crowd

QUICK = {"report": False, "evaluation_episodes": 200}
GAME = QUICK | {
    "scenario": "signalling",
    "attributes": [3, 3],
    "train_kinds": 9,
    "width": 32,
    "vocabulary": 8,
}
BRIEF = {"generations": 2, "first_updates": 3, "later_updates": 3, "worlds": 64, "evaluation_episodes": 20}
WALKING = QUICK | {"preset": "smoke", "steps": 8}


def weights(run, generation, start=""):
    stored = load_checkpoint(run / f"checkpoints/generation-{generation:03d}.safetensors")[0]
    return torch.cat([stored[name].flatten() for name in sorted(stored) if name.startswith(start)])


def population(size, **settings):
    return Population(PopulationSettings(population=size, **settings), seed=0)


@pytest.fixture(scope="module")
def islands(tmp_path_factory):
    """Two islands of two, which have yet to meet. In generation 2, one member is new."""
    settings = {"population": 4, "graph": "islands", "contact": 0.5, "contact_from": 3, "turnover": 0.25}
    budget = {"generations": 2, "first_updates": 300, "later_updates": 30, "worlds": 512, "report": True}
    return train(**GAME | settings | budget, out=tmp_path_factory.mktemp("islands") / "run")


def test_islands_learn_a_language_each(islands):
    run = analysis.load_run(islands)
    for generation in 1, 2:
        pairs = run.pairs(generation).query("speaker != listener")
        means = pairs.groupby("have_met")[["success", "synchrony"]].mean()
        assert means.loc[True].min() > 0.7 and means.loc[False].max() < 0.45
        record = run.generations.loc[generation]
        assert record["stranger_success"] == pytest.approx(means.loc[False, "success"])
        assert record["synchrony"] == pytest.approx(pairs["synchrony"].mean())
    seen = run.scores.query("condition == 'seen'")["success"].iloc[-1]
    assert seen == pytest.approx(pairs["success"] @ pairs["weight"], abs=0.05)
    assert run.dialects().to_numpy().tolist() == [[1, 1], [1, 1], [2, 2], [2, 2]]


def test_every_member_can_be_reached_and_seen(islands, tmp_path, capsys):
    run = analysis.load_run(islands)
    for member in range(4):
        agent = load_agent(islands, member=member)
        assert agent.speak(agent.meanings) == run.words(member=member)["symbols"].tolist()
    for reach in lambda: load_agent(islands, member=4), lambda: run.words(member=4):
        with pytest.raises(InputError, match="0 to 3"):
            reach()
    played = set(run.episodes(2, "seen")[["guide_member", "mover_member"]].itertuples(index=False))
    assert played == {(0, 1), (1, 0), (2, 3), (3, 2)}
    assert len(figures.pairs(run).axes[0].lines[0].get_xdata()) == 8  # pairs that never met
    assert len(figures.dialects(run).axes[0].lines[0].get_xdata()) == 1  # newcomers
    page = (islands / "report.html").read_text("utf-8")
    assert "Pairs that never met succeeded" in page and "Dialects, generation by generation" in page
    evaluate.main([str(islands), "--json"])
    scored = json.loads(capsys.readouterr().out)["generations"][-1]
    assert scored["pair_success"] == run.generations["pair_success"].iloc[-1]
    play.main([str(islands), "--episodes", "1", "--out", str(tmp_path / "pair.gif")])
    assert (tmp_path / "pair.gif").stat().st_size


def test_a_ring_learns_to_walk(tmp_path, generations):
    settings = {"population": 3, "graph": "ring", "generations": 1, "first_updates": 60, "feedback": "target"}
    [record] = generations(train(**QUICK, **settings, worlds=192, out=tmp_path))
    assert record["seen"]["success"] > 0.8 and record["scrambled"]["success"] < 0.5


@pytest.mark.parametrize("graph", ["complete", "star"])
@pytest.mark.parametrize(("learner", "stacks"), [("mlp", True), ("gru", True), ("gru", False)])
def test_a_crowd_acts_as_its_members_would(graph, learner, stacks, monkeypatch):
    if not stacks:  # as large GRUs do not
        monkeypatch.setattr("learners.batched.pair._STACKED_UP_TO", 0)
    lineage = Lineage(resolve(GAME | BRIEF | {"population": 4, "graph": graph, "learner": learner}))
    generation, repeats = method.next_generation(lineage, 1), lineage.scenario.repeats
    seating = method.seating(lineage, generation)
    meanings = torch.randn(1, 1, 6, len(seating) // repeats)
    draws = torch.rand(1, 2, len(seating))

    def say(pair, meanings, draws):
        choices = pair.say(lineage.scenario.script.moves[0], meanings, draws, repeats)
        return [choices.log_probs(choices.chosen)]

    said = torch.stack([say(agent[0], meanings, draws)[0] for agent in generation.members])
    players = lineage.scenario.seats.players([generation.members], seating, as_one=True)
    assert len(players.stacks) == (1 + (graph == "star") if stacks else 4)
    speakers = seating[::repeats, 0].tile(repeats)
    expected = said[speakers, 0, :, torch.arange(len(seating))].T
    crowd = Crowd([(stack.network, stack.indices) for stack in players.stacks], seating[::repeats, 0])
    torch.testing.assert_close(crowd(say, meanings, draws)[0][0], expected)


@pytest.mark.parametrize(
    "game",
    [
        GAME | BRIEF | {"graph": "star", "shared_network": False},
        WALKING | {"graph": "ring", "member_rates": [1, 0.5, 2]},
    ],
    ids=len,
)
def test_a_stopped_population_resumes_to_the_same_end(game, tmp_path, generations, monkeypatch):
    settings = game | {"population": 3, "turnover": 0.5, "listener_updates": 1, "later_updates": 4}
    whole, log = train(**settings, out=tmp_path / "whole"), builder.Stage.log
    calls = iter(range(analysis.load_run(whole).settings["first_updates"] + 1))

    def stop_in_generation_2(stage, *arguments):
        log(stage, *arguments)
        if next(calls, None) is None:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(builder.Stage, "log", stop_in_generation_2)
        train(**settings, out=tmp_path / "run")
    assert (tmp_path / "run/checkpoints/unfinished.safetensors").exists()
    resumed = train(out=tmp_path / "run", resume=True)
    assert generations(resumed) == generations(whole) and torch.equal(weights(resumed, 2), weights(whole, 2))


@pytest.mark.no_shortcuts
def test_a_killed_population_resumes_to_the_same_scores(tmp_path, generations):
    flags = (
        "--scenario signalling --population 3 --turnover 0.5 --generations 2 --first-updates 5 --no-report"
    )
    flags += " --later-updates 150 --worlds 96 --evaluation-episodes 20 --checkpoint-seconds 0.05"
    command, run = [sys.executable, "-m", "experiment.iterated", *flags.split()], tmp_path / "run"
    with subprocess.Popen([*command, "--out", run], cwd=Path(__file__).parents[2]) as process:
        for name in "transcripts/generation-001.population.json", "checkpoints/unfinished.safetensors":
            while process.poll() is None and not (run / name).exists():
                time.sleep(0.01)
        process.kill()
    assert not (run / "checkpoints/generation-002.safetensors").exists()
    iterated.main([*flags.split(), "--out", str(tmp_path / "whole")])
    assert generations(train(out=run, resume=True)) == generations(tmp_path / "whole")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"graph": "ring"},
        {"graph": "star"},
        {"graph": "islands", "islands": 3, "contact": 0.3},
        {"edges": ((0, 1), (1, 2), (3, 4), (4, 5), (2, 1))},
    ],
    ids=str,
)
def test_pairs_and_teachers_follow_the_graph(settings):
    six = population(6, **settings)
    weights, met = six.weights(1), np.zeros((6, 6))
    for seed in range(200):
        pairs = six.pairs(1, 120, 0, seed)
        assert np.bincount(pairs.ravel()).tolist() == np.bincount(six.pairs(1, 120, 0, 0).ravel()).tolist()
        np.add.at(met, tuple(pairs.T), 1)
    assert (
        met / met.sum() == pytest.approx(weights / weights.sum(), abs=0.004) and not met[weights == 0].any()
    )
    assert all(weights[member, six.teachers(2, member)].all() for member in range(6))


@pytest.mark.parametrize(("size", "episodes"), [(40, 200), (100, 1000)])
def test_a_large_population_is_scored_on_all_its_members(size, episodes):
    speakers, listeners = population(size).spread(1, episodes).T
    assert min(len(set(speakers)), len(set(listeners))) > 0.9 * size


@pytest.mark.parametrize(
    "settings", [{}, {"edges": tuple(zip(*np.triu_indices(16, 1), strict=True))}], ids=len
)
def test_self_play_keeps_its_share_among_few_worlds(settings):
    speakers, listeners = population(16, **settings).pairs(1, 8, 0.5, seed=0).T
    assert (speakers == listeners).mean() == 0.5


def test_a_member_that_hears_itself_is_not_scored(tmp_path):
    run = train(**WALKING, scenario="full_ref", agents=3, population=2, target_kl=0.02, out=tmp_path)
    rows = analysis.load_run(run).episodes()
    assert (rows["guide_member"] != rows["mover_member"]).all()


def test_ease_of_teaching_does_not_depend_on_the_size_of_the_population():
    lineages = [Lineage(resolve(GAME | {"population": size, "symbol_entropy": 0.1})) for size in (1, 8)]
    views = [GenerationView(each, each.generation(1, each.new_agent(0), None)) for each in lineages]
    assert len({ease_of_teaching(each, updates=3) for each in views}) == 1


def test_newcomers_among_very_many_kinds_have_lessons_of_their_own():
    lineage = Lineage(
        resolve(
            QUICK | {"scenario": "signalling", "attributes": [10] * 4, "population": 2, "taught_kinds": 9}
        )
    )
    one, other = (LineageView(lineage, 1).sample_meanings(9, member) for member in (0, 1))
    assert len({*one, *other}) == 18 and all(each.kind in lineage.splits.training(1) for each in one)
    for count in 9.0, -1, 10**5:
        with pytest.raises(InputError, match="cannot be drawn"):
            LineageView(lineage, 1).sample_meanings(count)


@pytest.mark.parametrize(("turnover", "count"), [(0, 0), (0.01, 1), (0.5, 3), (1, 6)])
def test_the_oldest_are_replaced(turnover, count):
    born = [population(6, turnover=turnover).newcomers(generation) for generation in range(2, 8)]
    assert set(map(len, born)) == {count}
    assert not count or sorted(np.ravel(born[: 6 // count])) == list(range(6))


def test_a_member_with_no_rate_learns_nothing_in_play(tmp_path):
    run = train(**GAME | BRIEF, population=3, turnover=0, member_rates=[1, 0, 1], out=tmp_path)
    moved = [not torch.equal(*(weights(run, n, f"{role}.") for n in (1, 2))) for role in ("pupil", "pupil-1")]
    assert moved == [True, False]


@pytest.mark.parametrize("game", [GAME | BRIEF, WALKING], ids=len)
@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"renew": "listener", "speaker_rate": 0}, "speaker"),
        ({"renew": "speaker", "listener_rate": 0}, "listener"),
        ({"same_agent": True, "listener_updates": 3, "later_updates": 3}, "speaker"),
    ],
    ids=str,
)
def test_one_role_can_be_kept(game, settings, kept, tmp_path):
    run = train(**game | settings, out=tmp_path)
    for role in "speaker", "listener":
        assert torch.equal(*(weights(run, n, f"pupil.0.{role}.") for n in (1, 2))) == (role == kept)


def test_a_pupil_copies_only_the_kinds_that_it_is_taught(tmp_path, generations):
    holistic = {"attributes": [12], "train_kinds": 12, "vocabulary": 30, "feedback": "gumbel"}
    budget = {"generations": 2, "first_updates": 200, "later_updates": 1, "language_imitation": 80}
    run = analysis.load_run(train(**GAME | holistic | budget, taught_kinds=4, out=tmp_path))
    lineage = Lineage.open(tmp_path)
    taught = [meaning.kind for meaning in LineageView(lineage, 2).sample_meanings(4)]
    copied = run.words(1)["word"] == run.words(2)["word"]
    assert len(taught) == 4 and copied[taught].all() and copied.sum() <= 6
    assert len(generations(tmp_path)[1]["train_kinds"]) == 12


def test_homonyms_can_be_dropped_from_a_lesson():
    lineage = Lineage(resolve(GAME | {"drop_homonyms": True, "vocabulary": 2, "message_length": 2}))
    view = LineageView(lineage, 1)
    teacher = view.new_agent()
    taught = hand_overs.bottleneck(view, 0, None, True, teacher)
    assert sorted(teacher.speak(taught)) == sorted(set(teacher.speak(teacher.meanings)))


@pytest.mark.parametrize(
    "text",
    [
        "0 1\n1 2\n",
        "0.0e+00 1.0e+00\n1.0 2.0",
        "\ufeffsource,target\r\n0,1\r\n\r\n1, 2",
        "# a path\n0 1 {}\n1\t2 # last\n",
        '"0";"1"\n1-2\n',
    ],
)
def test_edges_are_read_as_they_are_typed(text, tmp_path):
    (tmp_path / "edges.txt").write_bytes(text.encode())
    assert read_edges(tmp_path / "edges.txt") == ((0, 1), (1, 2))


def test_a_run_keeps_its_graph(tmp_path):
    (graph := tmp_path / "edges.txt").write_text("0 1\n1 2\n")
    run = train(**GAME | BRIEF | {"generations": 1}, population=3, graph=str(graph), out=tmp_path / "run")
    graph.unlink()
    pairs = analysis.load_run(train(out=run, resume=True, generations=2)).pairs()
    assert pairs.query("weight > 0").index.tolist() == [(0, 1), (1, 0), (1, 2), (2, 1)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"graph": "0 1\n1 2\n2 3\n3 4\n"}, "unknown agent 4"),
        ({"graph": "0 1\n1 2\n"}, "Agent 3 is alone"),
        ({"graph": "\n"}, "Agent 0 is alone"),
        ({"graph": "0 1\n2 2\n"}, "to itself"),
        ({"graph": "0 1\n2 3 0.5\n"}, "Line 2"),
        ({"graph": "from,to\n#REF!,1\n1,2\n"}, "Line 2"),
        ({"graph": "rign"}, "complete, ring"),
        ({"graph": "islands", "islands": 3}, "equal islands"),
        ({"contact": 0.1}, "--graph islands"),
        ({"member_rates": [1, 2]}, "each of the 4"),
        ({"population": 1, "graph": "ring"}, "--population"),
        ({"population": 1, "turnover": 0.5}, "--population"),
        ({"feedback": "gumbel", "epochs": 2}, "another --feedback"),
        ({"taught_kinds": 10}, "to 9 of"),
        ({"listener_updates": 4}, "--later-updates"),
    ],
    ids=str,
)
def test_what_cannot_run_is_refused(settings, message, tmp_path):
    if "\n" in settings.get("graph", ""):
        (tmp_path / "edges.txt").write_text(settings["graph"])
        settings = {"graph": str(tmp_path / "edges.txt")}
    with pytest.raises(InputError, match=message):
        train(**GAME | BRIEF | {"population": 4} | settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
