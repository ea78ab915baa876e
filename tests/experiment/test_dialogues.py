"""Task & Talk, and the analysis of a dialogue in our game and in anybody's."""

import json
import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from pettingzoo.test import parallel_api_test

import analysis
from analysis.core.errors import InputError
from examples.negotiation import Negotiation
from examples.switch_riddle import SwitchRiddle
from experiment import load_agent
from experiment.core.checkpoints import load_checkpoint
from experiment.iterated import train, train_batch
from scenarios import dialogue
from scenarios.batched.players import Table
from scenarios.batched.pools import as_pool
from scenarios.batched.scenes import Scenes
from scenarios.batched.script import rehearse
from tests.toy_dialogues import NAMES, SPEAKERS, TASKS, Declared, Scripted, Undeclared
from tests.toy_lineages import BRIEF, DIALOGUE

ROOT = Path(__file__).parents[2]
OUTSIDE = BRIEF | {"generations": 1, "first_updates": 1, "worlds": 4, "language_imitation": 150}
SMALL = {"scenario": "dialogue", "attributes": (2, 2, 2), "train_kinds": 8, "vocabulary": 4, "report": False}
SMALL |= {
    "generations": 1,
    "first_updates": 700,
    "symbol_entropy": 0.15,
    "evaluation_episodes": 200,
    "measure_episodes": 40,
}


def last(run, condition="seen"):
    return analysis.Run(run).scores.set_index("condition").loc[condition].to_dict()


@pytest.mark.parametrize(
    "path", ["scenarios/dialogue/game.py", "examples/negotiation.py", "examples/switch_riddle.py"]
)
def test_each_game_is_short(path):
    code = re.sub(r'""".*?"""', "", (ROOT / path).read_text(), flags=re.DOTALL)
    assert sum(bool(line.split("#")[0].strip()) for line in code.splitlines()) <= 60


RULES = [{}, {"attributes": (2, 5), "rounds": 3, "message_length": 2}, {"answerer_memory": False}]


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_the_pettingzoo_form_agrees_with_the_batched_game(rules):
    env, random, episodes = dialogue.parallel_env(**rules), np.random.default_rng(0), 60
    parallel_api_test(env, 30)
    game, moves = env.game, []

    def act(move, inputs):
        if move.to:
            chosen = random.integers(move.vocabulary, size=(episodes, game.length))
        else:
            chosen = (inputs.answer + (random.random((episodes, 2)) < 0.3)) % move.choices
        moves.append((move, inputs, chosen))
        return chosen

    table = Table(Scenes(game, 0, episodes, as_pool(None, len(game.kinds))))
    outcome, ends = table.play(act), np.cumsum([math.prod(shape) for shape in env.layout.values()])
    assert 0 < outcome.success.mean() < 1
    for episode, meaning in enumerate(table.meanings):
        for seed in range(1000):  # until the task is the same
            seen, infos = env.reset(seed, {"meanings": [tuple(meaning)]})
            if infos["asker"]["context"] == moves[0][1].context[0][episode]:
                break
        for move, inputs, chosen in moves:
            shown, task, messages, _ = np.split(seen[move.role], ends[:-1])
            assert np.array_equal(shown if move.knows_meaning else task, inputs.seen[0][episode])
            assert not (task if move.knows_meaning else shown).any()
            remembered = [moves[number][2][episode].tolist() for number in sorted(move.heard + move.said)]
            observed = [each for each in messages.reshape(env.layout["messages"]) if each.any()]
            assert [each.argmax(1).tolist() for each in observed] == remembered
            action = np.r_[chosen[episode], 0, 0] if move.to else np.r_[[0] * game.length, chosen[episode]]
            seen, rewards, over, _, infos = env.step(dict.fromkeys(env.possible_agents, action))
        assert all(over.values()) and infos["asker"]["success"] == outcome.success[episode]
        assert rewards == {role: each[episode] for role, each in outcome.rewards.items()}


@pytest.mark.quick
@pytest.mark.parametrize(
    "more", [{}, {"feedback": "gumbel"}, {"population": 2, "first_updates": 900}], ids=str
)
def test_a_small_dialogue_is_learnt(more, tmp_path):
    scores = last(train(out=tmp_path, **SMALL | more))
    assert scores["success"] > 0.85 and scores["baseline"] < 0.4


def test_a_pupil_learns_its_teachers_side_of_every_turn(tmp_path):
    run = analysis.Run(train(out=tmp_path, **SMALL | {"generations": 2, "later_updates": 1}))
    success = run.scores.set_index(["generation", "condition"])["success"]
    assert success[2, "with_teacher"] > success[1, "seen"] - 0.05 > 0.7


def test_without_memory_a_reply_depends_only_on_the_object_and_the_question(tmp_path):
    def replies_vary(memory):
        untrained = DIALOGUE | {"generations": 1, "first_updates": 1, "evaluation_episodes": 400}
        run = train(out=tmp_path / str(memory), **untrained, answerer_memory=memory, channel_noise=0.5)
        turns = analysis.Run(run).dialogue().turns("all")
        turns["question"] = turns["heard"].shift()
        replies = turns[turns["speaker"] == "answerer"].groupby(["target", "question"])["word"]
        return (replies.nunique() > 1).any()

    assert replies_vary(True) and not replies_vary(False)


@pytest.mark.parametrize(
    "more", [{"channel_noise": 0.5}, {"variable_length": True, "message_length": 3}], ids=str
)
def test_each_role_keeps_to_its_own_vocabulary(more, tmp_path):
    run = train(
        out=tmp_path, **DIALOGUE | more | {"vocabulary": 9, "evaluation_episodes": 200, "report": True}
    )
    heard = analysis.Run(run).dialogue().turns().explode("heard").dropna().groupby("speaker")["heard"].max()
    assert heard["asker"] <= 2 < heard["answerer"] <= 8


def test_retried_scenes_survive_a_resume_and_a_batch(tmp_path, interrupt_update):
    settings = DIALOGUE | {"generations": 1, "first_updates": 30, "checkpoint_seconds": 0}

    def weights(run):
        stored = load_checkpoint(run / "checkpoints/generation-001.safetensors")[0]
        return torch.cat([stored[name].flatten() for name in sorted(stored)])

    whole = weights(train(out=tmp_path / "whole", **settings))
    batch = train_batch([settings | {"seed": seed, "out": tmp_path / str(seed)} for seed in (0, 1)], "")
    assert torch.allclose(weights(batch[0]), whole, atol=1e-3)
    assert not torch.allclose(weights(train(out=tmp_path / "plain", retry_failures=0, **settings)), whole)
    interrupt_update(8)
    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path / "broken", **settings)
    assert torch.equal(weights(train(out=tmp_path / "broken", resume=True, **settings)), whole)


class OwnDraws(dialogue.TaskAndTalk):
    def play(self, meanings, agents, rng):
        agents["asker"].see(rng.random(len(meanings)))
        return super().play(meanings, agents, rng)


def test_words_are_played_together_only_where_that_gives_what_playing_alone_does(tmp_path):
    assert rehearse(dialogue.TaskAndTalk()).shares_draws and not rehearse(OwnDraws()).shares_draws
    agent = load_agent(train(out=tmp_path, **DIALOGUE | {"generations": 1, "first_updates": 30}))
    together = agent.speak(agent.meanings)
    agent._scenario.script = replace(agent._scenario.script, shares_draws=False)
    assert together == agent.speak(agent.meanings) and len(set(together)) > 1


def test_kept_scenes_keep_their_own_draws():
    game, places = dialogue.TaskAndTalk(), np.array([5, 0, 5])

    def scenes_played(kept):
        scenes, tasks = Scenes(game, 0, 12, as_pool(None, 64)), []
        if kept:
            scenes.keep(places)
        table = Table(scenes)
        table.play(
            lambda move, inputs: tasks.append(inputs.context) or np.zeros((12, 1 + (not move.to)), int)
        )
        return np.c_[table.kinds, tasks[0][0]]

    assert np.array_equal(scenes_played(True), scenes_played(False)[np.tile(places, 4)])


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    settings = OUTSIDE | {
        "evaluation_episodes": 600,
        "measure_episodes": 40,
        "train_kinds": 27,
        "report": True,
    }
    return analysis.Run(
        train(out=tmp_path_factory.mktemp("run"), scenario=Declared, learner=Scripted, **settings)
    )


def test_influence_is_zero_only_in_the_turns_that_are_ignored(scripted):
    effects = scripted.dialogue().effects
    by_turn, by_direction = effects[effects["turn"] > 0], effects[effects["turn"] == 0]
    assert by_turn["speaker"].tolist() == SPEAKERS and (effects["success"] == 1).all()
    assert (
        (by_turn["influence"] > 0).tolist() == (by_turn["scrambled"] < 1).tolist() == [True] * 4 + [False] * 2
    )
    assert by_turn["influence"].iloc[[1, 3]].tolist() == pytest.approx([math.log2(3)] * 2)
    assert by_direction["speaker"].tolist() == ["ann", "bob"] and (by_direction["scrambled"] < 0.5).all()
    assert scripted.generations["causal_influence_uniform"].iloc[0] == pytest.approx(
        by_turn["influence"].mean()
    )


def test_the_protocol_of_scripted_agents_is_found(scripted):
    found, attributes = scripted.dialogue(), list(NAMES)
    for each in found.questions.itertuples():
        asked = attributes[int(each.question)]
        assert each.asks_about == ((asked,) if each.turn < 5 else ())
        place = min(1, each.turn // 2)
        tasks = [[attributes[n] for n in task] for task in TASKS]
        assert set(each.contexts) == {", ".join(task) for task in tasks if task[place] == asked}
    assert len(found.questions) == 9 and len(found.replies) == 9 + 9 + 3
    for each in found.replies.itertuples():
        asked = attributes[int(each.question)]
        assert each.means == ({asked: (NAMES[asked][int(each.reply)],)} if each.turn < 6 else {})


def test_the_report_states_that_protocol(scripted):
    page = re.sub(r"\s+", " ", re.sub("<[^>]+>", " ", (scripted.path / "report.html").read_text()))
    for question, (attribute, values) in enumerate(NAMES.items()):
        assert re.search(rf" 1 {question} \d+% {attribute} ", page)
        for reply, value in enumerate(values):
            assert f" 2 and 4 {question} {reply} {attribute} is {value} " in page
    assert "What is said in turns 5 and 6 is ignored." in page and "Context of ann 1. ann 2. bob" in page
    assert "Several usual words" in page


def test_a_meaning_has_a_usual_word_for_each_set_of_questions(scripted):
    usual = scripted.utterances().groupby("kind")["symbols"].agg(set)
    assert usual[0] == {(0, 0, 0)} and len(usual[5]) > 1  # its values are 0, 1 and 2
    assert usual[5] <= {(first, second, 0) for first, second in TASKS}
    agent = load_agent(scripted.path, scenario=Declared, learner=Scripted)
    assert set(agent.sample([(0, 1, 2)], 60)[0]) == {(first, second, 0) for first, second in TASKS}


def test_turns_that_are_not_declared_are_found(tmp_path):
    run = analysis.Run(train(out=tmp_path, scenario=Undeclared, **OUTSIDE))
    turns = run.dialogue().turns("seen")
    assert turns["speaker"].tolist() == SPEAKERS * 20
    assert {len(word) for word in run.words()["symbols"]} == {3}
    replies = turns[turns["speaker"] == "bob"].groupby("episode")["symbols"].sum()
    assert replies.tolist() == run.episodes(condition="seen")["symbols"].tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"turns": SPEAKERS[::-1]}, "a turn in step 1, but"),
        ({"turns": SPEAKERS[:4]}, "ann no turn in step 5"),
        ({"turns": [*SPEAKERS, "ann"]}, "ann a turn in step 7"),
        ({"turns": ["ann", "cat"]}, "List who is heard"),
        ({"turns": ["ann"]}, "Each needs a turn"),
        ({"turns": "ann"}, "List who is heard"),
        ({"asked": [["colour", "smell"]]}, "List the attributes"),
        ({"asked": ["colour"]}, "each attribute that is asked"),
        ({"asked": None}, '"asked" says'),
        ({"context": None}, 'Give ann a "context"'),
        ({"context": {"ann": 6, "bob": 2}}, 'gives bob has the "context" None'),
    ],
    ids=str,
)
def test_a_declaration_that_does_not_fit_is_refused_before_a_folder_is_made(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(out=tmp_path / "run", scenario=Declared, scenario_args=changes, **OUTSIDE)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("form", ["parallel_env", "env"])
def test_our_pettingzoo_forms_train_as_outside_dialogues(form, tmp_path):
    run = train(out=tmp_path, scenario=f"scenarios.dialogue:{form}", attributes=(2, 3), **OUTSIDE)
    turns = json.loads((run / "config.json").read_text())["game"]["turns"]
    assert [turn["vocabularies"] for turn in turns] == [[12]] * 4
    assert set(analysis.Run(run).dialogue().turns("seen")["context"]) == {
        "",
        "colour, shape",
        "shape, colour",
    }


def test_lost_transcripts_of_a_dialogue_are_made_again_and_damaged_ones_named(tmp_path):
    run = train(out=tmp_path, **DIALOGUE)
    for path in (
        run / "transcripts" / f"generation-002.{name}" for name in ("turns.csv.gz", "dialogue.json")
    ):
        before = path.read_bytes()
        path.write_bytes(before[: len(before) // 2])
        with pytest.raises(InputError, match=path.name):
            _ = analysis.Run(run).dialogue().turns(), analysis.Run(run).dialogue().effects
        path.unlink()
        train(out=run, resume=True)
        assert path.read_bytes() == before


def test_the_switch_riddle_is_solved_by_gradients_through_the_lamp(tmp_path):
    settings = {
        "feedback": "gumbel",
        "generations": 1,
        "first_updates": 300,
        "train_kinds": 600,
    }
    scores = last(train(out=tmp_path, scenario=SwitchRiddle, measure_episodes=10, **settings))
    assert scores["success"] > 0.95 and scores["baseline"] < 0.7


def test_negotiators_that_share_their_gains_use_cheap_talk(tmp_path):
    settings = {"generations": 1, "first_updates": 1500, "report": False, "measure_episodes": 10}
    scores = last(train(out=tmp_path, scenario=Negotiation, **settings))
    assert scores["success"] > scores["baseline"] + 0.1
