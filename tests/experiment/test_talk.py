"""Games that declare their talk: what they get, and what is refused."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from pettingzoo.test import parallel_api_test
from pettingzoo.utils import BaseParallelWrapper

import analysis
import experiment
from analysis import InputError
from experiment import evaluate, play
from experiment.iterated import method, train
from experiment.iterated.lineage import Lineage
from experiment.iterated.resolve import resolve
from experiment.iterated.scenario import Draw
from experiment.study import run_study
from learners.core import rollout
from scenarios import iterated, mpe
from tests import toy_talk
from tests.toy_talk import Lewis

LEWIS = "tests.toy_talk:Lewis"
SMOKE = {"preset": "smoke", "report": False, "width": 16, "evaluation_episodes": 20}
QUICK = {"generations": 1, "first_updates": 70, "worlds": 64, "evaluation_episodes": 100, "report": False}
SMALL = {"scenario": LEWIS, "scenario_args": {"values": (3, 2), "word": (4, 4), "honours": True}}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = {
        "generations": 2,
        "first_updates": 70,
        "later_updates": 50,
        "worlds": 64,
        "language_imitation": 60,
    }
    return train(
        out=tmp_path_factory.mktemp("lewis"), evaluation_episodes=200, never_seen=1, **SMALL, **settings
    )


def test_a_plain_game_learns_and_gets_controls_words_and_a_report(run, generations):
    stored = analysis.load_run(run)
    assert stored.chance == 1 / 4
    for record in generations(run):
        assert record["seen"]["success"] > 0.9 and record["scrambled"]["success"] < 0.35
        assert (record["seen"]["decoded"], record["scrambled"]["decoded"]) == (1, 1 / 4)
        assert record["held_out_hard"] is record["seen"]["normalised_return"] is None
        words = stored.words(record["generation"])["symbols"]
        assert len(set(words[record["train_kinds"]])) == 4 and {len(word) for word in words} == {2}
        assert record["topsim"] == analysis.topsim(stored.kinds, words)
        assert record["causal_influence_uniform"] > 0.05
    assert stored.cross_play.shape == (2, 2) and stored.cross_play.to_numpy().min() > 0.3
    assert len(stored.features()) == 100

    episodes = stored.episodes()
    targets = episodes.groupby("condition")["target"].agg(set)
    assert targets["seen"] == set(record["train_kinds"]) and targets["held_out"] == set(
        record["held_out_kinds"]
    )
    assert targets["never_seen"] == set(words.index[stored.words()["status"] == "never seen"])
    own = episodes[episodes["condition"] != "with_teacher"]
    assert own["symbols"].tolist() == words[own["target"]].tolist()
    assert episodes.groupby("condition")["success"].mean()["all"] == record["all"]["success"]
    page = (run / "report.html").read_text(encoding="utf-8")
    assert "colour-2 shape-1" in page and "so the messages matter" in page and "landmark " not in page


def test_a_loaded_agent_speaks_and_listens(run):
    agent, table = experiment.load_agent(run, allow_import=True), analysis.load_run(run).words()
    seen = table.index[table["status"] == "seen"]
    assert agent.speak(agent.meanings) == agent.speak(table["name"]) == table["symbols"].tolist()
    assert agent.speak(torch.tensor([[2, 1], [0, 0]])) == table["symbols"][[5, 0]].tolist()
    beliefs = agent.listen(table["symbols"])
    assert (
        beliefs.shape == (6, 6) and np.allclose(beliefs.sum(1), 1) and (beliefs.argmax(1)[seen] == seen).all()
    )
    assert np.array_equal(agent.listen(table["word"]), beliefs)
    two = agent.listen(table["symbols"], candidates=[(2, 1), (0, 0)])
    assert np.allclose(two, beliefs[:, [5, 0]] / beliefs[:, [5, 0]].sum(1, keepdims=True))
    for call, cause in [
        (lambda: agent.speak([(3, 0)]), r"from \(0, 0\) to \(2, 1\)"),
        (lambda: agent.listen([(4, 0)]), "from 0 to 3"),
        (lambda: agent.listen([(1, 0, 1)]), "has 3 symbols"),
        (lambda: agent.listen("10"), "as a list"),
        (lambda: experiment.load_agent(run), "allow-import"),
        (lambda: experiment.load_agent(run, member=1, allow_import=True), "no member 1"),
        (lambda: experiment.load_agent(run, 3, allow_import=True), "from 1 to 2"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


def test_cross_play_has_speakers_in_rows(run):
    agent, mute = (experiment.load_agent(run, allow_import=True) for _ in range(2))
    mute.networks[0].logits.weight.data.zero_()
    success = experiment.cross_play({"agent": agent, "mute": mute}, episodes=200)
    assert success.loc["agent"].min() > 0.55 and success.loc["mute"].max() < 0.3


def test_evaluate_repeats_the_scores_and_can_add_noise(run, generations, capsys):
    def scored(*flags):
        capsys.readouterr()
        evaluate.main([str(run), "--allow-import", "--json", "--generation", "2", *flags])
        return json.loads(capsys.readouterr().out)["generations"][0]

    assert scored()["seen"] == generations(run)[1]["seen"]
    assert scored("--channel-noise", "1")["seen"]["success"] < 0.35
    assert scored("--channel-noise", "1")["seen"]["decoded"] == generations(run)[1]["seen"]["decoded"] > 0.5
    with pytest.raises(InputError, match="probability"):
        scored("--channel-noise", "2")
    with pytest.raises(InputError, match="Only a walking game"):
        play.main([str(run), "--allow-import", "--interactive"])


@pytest.mark.parametrize(("language", "moving"), [(100, 0), (0, 100)])
def test_speech_is_imitated_apart_from_other_actions(language, moving, run):
    lineage = Lineage.open(run, True, language_imitation=language, moving_imitation=moving)
    generation = method.next_generation(lineage, 2)
    theirs, ours = (
        np.array(lineage.scenario.speak(agent, lineage.scenario.listing.kinds)) for agent in generation.agents
    )
    assert np.array_equal(theirs[generation.train_kinds], ours[generation.train_kinds]) == bool(language)


@pytest.mark.parametrize("name", ["Dialogue", "Hummed", "Steered"])
def test_turns_real_numbers_and_mixed_actions_can_all_talk(name, tmp_path, generations):
    (found,) = generations(train(out=tmp_path, scenario=f"tests.toy_talk:{name}", **QUICK))
    assert found["seen"]["success"] > 0.95 and found["scrambled"]["success"] < 0.65
    if name == "Steered":  # it gives no answer
        assert found["seen"]["decoded"] is None
        with pytest.raises(InputError, match="no answer"):
            experiment.load_agent(tmp_path, allow_import=True).listen([(0,)])
    if name == "Dialogue":
        assert set(analysis.load_run(tmp_path).words()["word"]) == {"00", "01", "10", "11"}
        assert found["seen"]["decoded"] == 1


@pytest.mark.parametrize("honours", [False, True])
def test_a_withheld_meaning_is_never_a_training_target(honours, tmp_path, monkeypatch):
    met = []

    def watched(*arguments, **keywords):
        toy_talk.PLAYED.clear()
        collected = rollout.collect(*arguments, **keywords)
        met.append({4 * colour + shape for colour, shape in toy_talk.PLAYED})
        return collected

    monkeypatch.setattr("learners.core.episode_trainer.collect", watched)  # play, and demonstrations
    train(out=tmp_path, scenario=LEWIS, scenario_args={"honours": honours}, never_seen=3, worlds=64, **SMOKE)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert len(met) == 4 + 1 + 2 and len(summary["never_seen_kinds"]) == 3
    for record, rollouts in zip(summary["generations"], (met[:4], met[4:]), strict=True):
        assert set().union(*rollouts) == set(record["train_kinds"])
        assert set(record["train_kinds"]).isdisjoint(summary["never_seen_kinds"])


def test_one_seed_gives_one_result_with_or_without_workers(tmp_path, generations):
    settings = {
        "scenario": LEWIS,
        "channel_noise": 0.2,
        "ease_of_teaching": True,
        "teaching_updates": 1,
        **SMOKE,
    }
    here, there = (generations(train(out=tmp_path / str(n), workers=n, **settings)) for n in (0, 2))
    assert here == there and 0 <= here[1]["ease_of_teaching"] < 0.3


def test_noise_replaces_its_share_of_the_symbols():
    scenario = Lineage(resolve({"scenario": LEWIS, "channel_noise": 0.4})).scenario
    envs = scenario.wire(scenario.vectorise([None], 500))
    envs.reset(seed=0)
    heard = envs.step(np.zeros((1000, len(scenario.task.actions.sizes)), int))[0][1::2]
    assert heard[:, [0, 4]].mean() == pytest.approx(1 - 0.4 * 3 / 4, abs=0.04)


class Misaddressed(Lewis):
    def reset(self, seed=None, options=None):
        observations, infos = super().reset(seed, options)
        return observations, {agent: info | {"listener": "reciever"} for agent, info in infos.items()}


def test_a_listener_that_is_no_agent_is_refused():
    with pytest.raises(InputError, match=r"'reciever'\. Name one of the agents"):
        resolve({"scenario": f"{__name__}:Misaddressed"})


def test_defaults_follow_the_games_length():
    short, long = (resolve({"scenario": name}) for name in (LEWIS, "scenarios.mpe:simple_speaker_listener"))
    assert short.ppo.discount == 1 > long.ppo.discount
    assert all(each.network.learner == "recurrent" and each.recurrent.credit_apart for each in (short, long))


@pytest.mark.parametrize(
    ("talk", "cause"),
    [
        ({"symbol": {}}, "Did you mean 'symbols'"),
        ({"symbols": None}, r'"symbols"\] is missing'),
        ({"symbols": ["sender"]}, r'"symbols"\].*list of whole numbers'),
        ({"symbols": {"speaker": [0]}}, "no agent 'speaker'"),
        ({"symbols": {"sender": [0, 2]}}, "has 2 entries"),
        ({"symbols": {"sender": [0], "receiver": [0]}, "answer": None}, 'receiver has no "meaning"'),
        ({"attributes": [4, 4]}, r'"attributes"\].*number of values'),
        ({"attributes": {"colour": 4}, "answer": None}, r'"meaning" \(\d, \d\)'),
        ({"attributes": {"colour": 4, "shape": 3}, "answer": None}, r"to \(3, 2\)"),
        ({"attributes": {"colour": 4, "shape": 5}, "answer": None}, "only those that can occur"),
        ({"attributes": {"colour": 100, "shape": 100}}, "over 4,096"),
        ({"answer": {"receiver": [0]}}, r'"answer"\].*one entry for each attribute'),
        ({"steps": 0}, r'"steps"\] is 0'),
        ({"silence": 4}, "from 0 to 3"),
        ({"factors": {"sender": [2, 2]}}, "size of a Discrete"),
        ({"names": {"colour": ["red"]}}, r'"names"\]'),
        ({"chance": 2}, r'"chance"\]'),
    ],
    ids=str,
)
def test_a_wrong_declaration_is_refused_before_a_folder_is_made(talk, cause, tmp_path, monkeypatch):
    monkeypatch.setattr("scenarios.adapter.talking._MOST_DRAWS", 500)
    with pytest.raises(InputError, match=cause):
        train(out=tmp_path / "run", scenario=LEWIS, scenario_args={"talk": talk})
    assert not list(tmp_path.iterdir())


class Wrapped(BaseParallelWrapper):
    """A walking game that only its declaration tells of. It may drop the infos of a step."""

    def __init__(self, drops=False, **settings):
        super().__init__(iterated.parallel_env(steps=6, **settings))
        self.drops = drops

    def step(self, actions):
        *rest, infos = super().step(actions)
        return *rest, {} if self.drops else infos


@pytest.fixture
def wrapped(monkeypatch):
    monkeypatch.setattr(toy_talk, "Wrapped", Wrapped, raising=False)
    return "tests.toy_talk:Wrapped"


def test_a_walking_game_gives_the_same_episodes_through_its_declaration(wrapped):
    ours, theirs = (Lineage(resolve(flags)).scenario for flags in ({"steps": 6}, {"scenario": wrapped}))
    assert ours.describe() | {"shows_withheld": False} == theirs.describe() | {"landmarks": 3}
    assert ours.chance(range(4)) == theirs.chance(range(4)) == 1 / 3
    blocks, worlds = (each.vectorise([[0, 1, 3, 4]], 8) for each in (ours, theirs))
    blocks = ours.wire(blocks)
    (first, _), (second, infos) = blocks.reset(seed=5), worlds.reset(seed=5)
    assert np.array_equal(first, second[:, :-2]) and set(infos["meaning"]) == {0, 1, 3, 4}
    random, rewards = np.random.default_rng(0), []
    for _ in range(6):
        moves, symbols = random.integers(5, size=16), random.integers(2, size=16)
        expected, found = (
            blocks.step(moves + 5 * symbols),
            worlds.step(np.stack([moves, 0 * moves, symbols], 1)),
        )
        assert np.array_equal(expected[0], found[0][:, :-2])
        rewards.append(found[1])
    assert np.allclose(blocks.net_rewards, rewards)
    assert np.array_equal(expected[4]["success"], found[4]["success"])


@pytest.mark.parametrize("meanings", [[(2, 1)], [(0, 0), (1, 1)], [(0, 0), (0, 1), (1, 0), (2, 1)]], ids=len)
def test_a_walking_game_keeps_to_the_meanings_that_it_is_offered(meanings):
    env = iterated.parallel_env()
    infos = [env.reset(seed=seed, options={"meanings": meanings})[1] for seed in range(40)]
    assert {info["meaning"] for each in infos for info in each.values()} == set(meanings)


def test_a_wrapper_that_breaks_the_declaration_still_trains(wrapped, tmp_path, generations):
    with pytest.warns(UserWarning, match="without talk.*success"):
        run = train(out=tmp_path, scenario=wrapped, scenario_args={"drops": True}, **SMOKE)
    assert generations(run)[1]["topsim"] is None and generations(run)[1]["seen"]["return"] < 0


@pytest.mark.parametrize("make", [mpe.simple_speaker_listener, mpe.simple_reference])
@pytest.mark.parametrize("continuous", [False, True])
def test_the_mpe_games_say_what_their_listeners_hear(make, continuous):
    parallel_api_test(make(continuous_actions=continuous, max_cycles=3))
    flags = {"scenario": f"scenarios.mpe:{make.__name__}", "continuous_actions": continuous}
    lineage = Lineage(resolve(flags | {"scenario_args": {"max_cycles": 3}}))
    envs = lineage.scenario.wire(worlds := lineage.scenario.vectorise([[2]], 1))
    envs.dictated = {0: lineage.talk.utter(0, [1])}
    goal = (
        envs.reset(seed=0)[0][0, :3]
        if make is mpe.simple_speaker_listener
        else envs.reset(seed=0)[0][0, 8:11]
    )
    heard = envs.step(np.zeros((2, *worlds.action_space.shape), worlds.action_space.dtype))[0][1]
    vocabulary = lineage.talk.vocabulary
    assert goal.argmax() == 2 and heard[-2 - vocabulary : -2].tolist() == np.eye(vocabulary)[1].tolist()
    played = lineage.scenario.play([lineage.new_pupil(1)], lineage.scenario.seats.alone(60), Draw())
    assert 0.15 < played.success.mean() < 0.55 and played.sent.shape[1] == 3


def test_a_study_of_an_outside_game_has_every_column(tmp_path):
    (tmp_path / "s.toml").write_text(
        f'seeds = [0]\n[grid]\npreset = ["smoke"]\nscenario = ["{LEWIS}"]\nnever_seen = [2]'
    )
    out = run_study(tmp_path / "s.toml", out=tmp_path / "out", allow_import=True, processes=1)
    _, row = pd.read_csv(out / "results.csv").itertuples()
    assert not np.isnan(
        [row.never_seen_success, row.never_seen_decoded, row.scrambled_success, row.topsim]
    ).any()
