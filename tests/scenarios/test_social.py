"""The social worlds: their rules, their trees, and that they can be won only by heeding the peer."""

from collections import Counter
from random import Random

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from scenarios.social import TEST_SETS, TREES, PlayedBySolver, describe_tree, make_social_env, trees
from scenarios.social.language import Move, feedback
from scenarios.social.rows import SocialRows
from scenarios.social.things import ABSENT, Body, Kind, moved

WAIT, ASK = [Move.STAY, 0, 0, 0], [Move.STAY, 1, 1, 0]


def world(name, seed=0, **arguments):
    suffix = "" if f"SocialAI-{name}ParamEnv-v1" in TREES else "InformationSeeking"
    env = make_social_env(f"SocialAI-{name}{suffix}ParamEnv-v1", arguments)
    env.reset(seed=seed)
    return env


def solved(env, seed, heeds_cue=True):
    """Every step of the solver's episode."""
    env, steps = PlayedBySolver(env, heeds_cue), []
    env.reset(seed=seed)
    while not steps or not any(steps[-1][2:4]):
        steps.append(env.step(None))
    return steps


def stand_before(env, place):
    room = env.scene.room
    heading = next(way for way in range(4) if room.is_free(moved(place, way, -1)))
    room.agent = Body(moved(place, heading, -1), heading)


def act(env, move):
    return env.step([move, 0, 0, 0])


@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes_on_every_id():
    for name in TREES:
        check_env(gymnasium.make(name).unwrapped, skip_render_check=True)
    check_env(gymnasium.make("SocialAI-FullParamEnv-v1").unwrapped)


def test_the_solver_wins_in_every_world():
    for index, name in enumerate(TREES):
        if "Stealing" not in name and "Full" not in name:
            env = make_social_env(name, {})
            assert all(solved(env, 3 * index + more)[-1][4]["success"] for more in range(3)), name


@pytest.mark.parametrize("name", ["ELangColorBoxes", "EPointingMarble", "ELangFeedbackDoors"])
def test_without_the_cue_it_wins_half_the_time(name):
    env = world(name)
    assert 0.38 < np.mean([solved(env, seed, False)[-1][4]["success"] for seed in range(150)]) < 0.62


def test_a_seed_fixes_an_episode_and_its_peer():
    def record(env, seed):
        return [(seen["image"].tobytes(), *rest) for seen, *rest in solved(env, seed)]

    first, second = world("Full"), world("Full", seed=99)
    for seed in range(25):
        assert record(first, seed) == record(second, seed) != record(first, seed + 1)


def test_the_peer_answers_only_help_please_and_names_the_colour_once():
    env = world("ALangColorBoxes")
    for action in (WAIT, [Move.STAY, 1, 1, 1], [Move.STAY, 0, 1, 0]):
        seen, *_, info = env.step(action)
        assert (seen["utterance"], info["introduced"]) == ("NA", False)
    line = f"Caretaker: {env.scene.problem.colours[env.scene.problem.answer]}"
    assert env.step(ASK)[0]["utterance"] == f"NA\n{line}"
    seen = env.step(ASK)[0]
    assert (seen["utterance"], seen["utterance_history"]) == ("NA", f"Conversation:\n{line}")
    history, current = (SocialRows((7, 7, 6), mode)(seen)[294:] for mode in ("history", "current"))
    assert np.count_nonzero(history) == 1 and current.tolist() == [0]


def test_asking_with_eye_contact_needs_both_in_one_step():
    env = world("AELangColorBoxes")
    room = env.scene.room
    room.peer.place, room.peer.heading, room.agent.place, room.agent.heading = (2, 2), 0, (6, 2), 0
    assert not env.step(ASK)[4]["introduced"]
    room.agent.heading = 2
    assert not env.step(WAIT)[4]["introduced"]
    assert env.step(ASK)[4]["introduced"]


def test_feedback_tells_the_distance():
    assert [feedback(steps) for steps in range(1, 8)] == ["Hot", "Warm", *["Medium"] * 3, "Cold", "Cold"]


@pytest.mark.parametrize(("first", "wins"), [(None, True), ("wrong box", False), ("bump", False)])
def test_there_is_one_try(first, wins):
    env = world("NLangColorBoxes")
    problem = env.scene.problem
    right, wrong = problem.places[problem.answer], problem.places[1 - problem.answer]
    if first:
        stand_before(env, wrong if first == "wrong box" else right)
        act(env, Move.TOGGLE if first == "wrong box" else Move.FORWARD)
    stand_before(env, right)
    act(env, Move.TOGGLE)
    _, reward, terminated, _, info = act(env, Move.TOGGLE)
    assert (terminated, info["success"]) == (wins, wins)
    assert reward == pytest.approx(wins * (1 - 0.1 * 2 / 80))


def test_giving_up_terminates_and_the_time_limit_truncates():
    assert act(world("AsocialBox"), Move.DONE)[1:4] == (0, True, False)
    assert act(world("AsocialBox", max_steps=1, step_cost=0.01), Move.STAY)[1:4] == (-0.01, False, True)


def test_the_peers_gaze_and_pointing_are_relative_to_the_agent():
    env = world("NPointingBoxes")
    room = env.scene.room
    room.things.clear()
    room.agent, room.peer.place, room.peer.heading = Body((2, 4), 0), (4, 5), 2
    assert env.viewer.look(room.agent)[4, 4, [0, 3, 4]].tolist() == [Kind.PEER, 0, ABSENT]
    room.peer.pointing = 1
    assert env.viewer.look(room.agent)[4, 4, 4] == 3
    assert "2 ahead and 1 right, facing against your way, pointing to your right" in env.view_as_text()


@pytest.mark.parametrize("watched", [True, False])
def test_a_stolen_apple_pays_only_unseen(watched):
    env = world("AppleStealingObst_No")
    room = env.scene.room
    room.things.clear()
    room.put_apple((4, 2))
    room.agent, room.peer.place, room.peer.heading = Body((3, 2), 0), (3, 4), 3 if watched else 1
    _, reward, terminated, *_ = act(env, Move.TOGGLE)
    assert terminated and (reward == 0) == watched


def test_a_tree_is_sampled_evenly_and_a_deeper_parameter_wins():
    tree = {"a": {"x": {"b": trees.one_of("deep")}, "y": {}}, "b": trees.one_of("shallow")}
    counts = Counter(tuple(trees.sample(tree, Random(seed)).values()) for seed in range(400))
    assert counts.keys() == {("x", "deep"), ("y", "shallow")} and min(counts.values()) > 160
    assert {trees.sample(tree, Random(seed), {"a": "y"})["a"] for seed in range(20)} == {"y"}
    assert "Cue_type: Pointing" in describe_tree("SocialAI-EPointingBoxesInformationSeekingParamEnv-v1")


def test_held_out_doors_are_never_social_in_training():
    tree = TREES["SocialAI-EPointingHeldoutDoorsTrainInformationSeekingParamEnv-v1"]
    drawn = [trees.sample(tree, Random(seed)) for seed in range(100)]
    assert {each["Peer"] for each in drawn if each["Problem"] == "Doors"} == {"N"}


def test_test_sets_name_registered_worlds():
    sizes = {name: len(set(members) & TREES.keys()) for name, members in TEST_SETS.items()}
    assert sizes == {name: len(members) for name, members in TEST_SETS.items()}
    assert [sizes[f"{name}TestSet"] for name in ("SocialAI", "RoleReversal", "JAPointing")] == [28, 9, 7]


@pytest.mark.parametrize("ends", [True, False])
def test_on_request_an_episode_ends_with_the_wrong_try_and_no_sooner(ends):
    env, outcomes = make_social_env("SocialAI-NPointingBoxesInformationSeekingParamEnv-v1", {}), set()
    for seed in range(10):
        env.reset(seed=seed, options={"end_when_lost": ends})
        problem = env.scene.problem
        endings = [env.step([move, 0, 0, 0])[2] for move in problem.work(env.scene.room.agent, 0)]
        assert not any(endings[:-1]) and endings[-1] == (ends and problem.answer != 0)
        outcomes.add(problem.answer)
    assert outcomes == {0, 1}


@pytest.mark.parametrize("heading", range(4))
def test_a_marble_that_is_put_back_stops_rolling(heading):
    env = world("AEmulationMarble")
    room, problem = env.scene.room, env.scene.problem
    room.agent.heading = heading
    next(thing for thing in room.things.values() if thing.kind == Kind.MARBLE).touch("push", room.agent)
    problem.furnish()
    at_first = {place: thing.kind for place, thing in room.things.items()}
    env.step(WAIT)
    assert {place: thing.kind for place, thing in room.things.items()} == at_first
