from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from learners.core.words import word_ids
from scenarios.babyai_text import Wording, make_babyai_text
from scenarios.babyai_text.env import PlayedByBot
from scenarios.babyai_text.levels import HELD_OUT
from scenarios.babyai_text.probes import PROBES
from scenarios.babyai_text.sights import Sight, sights
from scenarios.core.errors import WorldError
from scenarios.grid import HELD_OUT_LEVELS

LEVEL = "BabyAI-GoToLocal-v0"


def spelt(short):
    """The phrases of a list like: grey ball R1 F5; wall L2"""

    def leg(code):
        way = {"L": "left", "R": "right", "F": "forward"}[code[0]]
        return f"{code[1]} {'step' if code[1] == '1' else 'steps'} {way}"

    things = [thing.split() for thing in short.split("; ")]
    return [
        f"You see a {' '.join(filter(str.islower, t))} {' and '.join(map(leg, filter(str.isupper, t)))}"
        for t in things
    ]


def test_the_phrases_of_a_known_episode():
    env = make_babyai_text(LEVEL)
    views = [env.reset(seed=0)[1], env.step(2)[4], env.step(1)[4]]
    assert [info["descriptions"] for info in views] == [
        spelt(
            "wall L2; purple key L1 F2; yellow key L1 F1; green ball F3; grey ball R1 F5; green key R1 F2; "
            "grey ball R1 F1; green key R2 F4; red box R2 F2"
        ),
        spelt(
            "purple key L1 F1; yellow key L1; green ball F2; grey ball R1 F4; green key R1 F1; grey ball R1; "
            "green key R2 F3; red box R2 F1"
        ),
        spelt("wall R2; green key L3 F2; green ball L2; red box L1 F2; green key L1 F1; grey ball F1"),
    ]


def test_what_is_carried_comes_first_and_a_door_hides_no_wall():
    image = np.ones((7, 7, 3), np.uint8)
    image[3, 6], image[3, 4], image[3, 0], image[6, 6], image[0, 6] = (5, 0, 0), (4, 2, 0), 2, 2, 2
    assert [Wording().phrase(sight) for sight in sights(image)] == [
        "You carry a red key",
        "You see a wall 3 steps left",
        "You see a wall 3 steps right",
        "You see an open blue door 2 steps forward",
    ]


def test_a_prompt_holds_the_last_observations_and_the_actions_between():
    prompt = Wording("restricted", history=2).prompt("go to a box", [["old"], ["a", "b"], []], [0, 2])
    assert prompt == (
        "Possible action of the agent: turn left, turn right, go forward \n Goal of the agent: go to a box"
        " \n Observation 0: a, b, \n Action 0: go forward \n Observation 1: \n Action 1: "
    )


def test_the_history_slides_and_ends_with_its_episode():
    env = make_babyai_text(LEVEL)
    first = env.reset(seed=0)[0]
    prompts = [env.step(action)[0] for action in (0, 1, 5)]
    assert [prompt.count("Observation") for prompt in prompts] == [2, 3, 3]
    assert "Action 0: turn right" in prompts[-1] and "Action 1: toggle" in prompts[-1]
    assert env.reset(seed=0)[0] == first


def test_extra_actions_use_a_step_and_change_nothing():
    env = make_babyai_text(LEVEL, actions="augmented")
    seen = env.reset(seed=0)[1]["descriptions"]
    assert [env.step(action)[4]["descriptions"] for action in (6, 7, 8)] == [seen] * 3
    assert env.unwrapped.step_count == 3


def test_swaps_take_whole_words_in_the_goal_and_the_view():
    prompt = make_babyai_text(LEVEL, swap="invented-both").reset(seed=0)[0]
    assert "go to the jatu xolo" in prompt and "a vurst dax 1 step left" in prompt and "a wall" in prompt
    assert "a covered keyboard" in Wording(swap="invented-both").prompt("a covered keyboard", [[]], [])
    renamed = Wording(swap="actions").prompt("pick up a key", [[], []], [3])
    assert "pick up a key" in renamed and "Action 0: take" in renamed and "move ahead, take," in renamed


def test_a_vague_goal_names_nothing_and_leaves_the_view():
    plain, vague = (make_babyai_text(LEVEL, swap=swap).reset(seed=0)[0] for swap in (None, "vague-goal"))
    assert vague == plain.replace("go to the green ball", "go to the object") != plain


def test_french():
    wording = Wording("restricted", language="french")
    phrases = [
        wording.phrase(s)
        for s in (Sight("box", "grey"), Sight("wall", "", -2), Sight("door", "red", 1, 3, "locked"))
    ]
    assert wording.prompt("go to the green ball", [phrases], []) == (
        "Actions possibles pour l'agent: tourner à gauche, tourner à droite, aller tout droit \n "
        "But de l'agent: aller à la balle verte \n Observation 0: Tu portes une boîte grise, "
        "Tu vois un mur à 2 pas à gauche, "
        "Tu vois une porte rouge fermée à clef 1 pas à droite et 3 pas devant, \n Action 0: "
    )


def test_a_mission_with_no_french_is_a_world_error_since_it_may_come_in_any_episode():
    with pytest.raises(WorldError):
        Wording(language="french").prompt("pick up a key", [[]], [])


@pytest.mark.parametrize("level", [*HELD_OUT_LEVELS, "BabyAI-MixedTestLocal-v0"])
def test_held_out_things_are_named_only_in_the_test_level_and_the_bot_wins(level):
    env, tasks, wins = PlayedByBot(make_babyai_text(level)), Counter(), 0
    for seed in range(60 if "Mixed" in level else 15):
        env.reset(seed=seed)
        mission, limit = env.unwrapped.mission, env.unwrapped.max_steps
        named = [(colour, kind) in HELD_OUT for colour, kind in things_in(mission)]
        assert all(named) and named if "Test" in level else not any(named)
        while "success" not in (info := env.step(0)[4]):
            pass
        assert limit == (64 if info.get("task") in ("go to", "pick up") else 128)
        tasks[info.get("task")] += 1
        wins += info["success"]
    assert wins >= 0.9 * tasks.total()
    assert len(tasks.keys() - {None}) == (5 if "Mixed" in level else 1)


@pytest.mark.parametrize("seed", [4, 7, 9])
def test_a_bot_that_plans_in_circles_fails_its_episode(seed):
    env = PlayedByBot(make_babyai_text("BabyAI-UnlockToUnlock-v0"))
    env.reset(seed=seed)
    while "success" not in (outcome := env.step(0))[4]:
        pass
    assert outcome[3] and not outcome[4]["success"]


def things_in(mission):
    words = mission.replace(",", "").split()
    return [pair for pair in pairwise(words) if pair[1] in ("key", "ball", "box", "door")]


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_it_is_a_gymnasium_environment():
    check_env(make_babyai_text("BabyAI-MixedTrainLocal-v0"), skip_render_check=True, skip_close_check=True)


def test_probes_show_what_the_real_level_would():
    env = make_babyai_text(LEVEL, history=1)
    real = [env.reset(seed=0)[0], (env.step(2), env.step(1))[1][0]]
    assert [probe.prompt(env.wording) for probe in PROBES[:2]] == real
    assert (
        PROBES[4]
        .prompt(env.wording)
        .endswith("You carry a purple key, You see a locked purple door 1 step forward, \n Action 0: ")
    )


def test_no_two_words_of_the_prompts_share_an_id():
    prompts = " ".join(probe.prompt(Wording("augmented")) for probe in PROBES) + " closed wall an"
    words = set(prompts.lower().replace(",", "").replace(":", "").split())
    assert len({tuple(word_ids(word)) for word in words}) == len(words)


@pytest.mark.parametrize(
    ("level", "arguments", "message"),
    [
        ("MiniGrid-Empty-5x5-v0", {}, "not a BabyAI level"),
        (LEVEL, {"actions": "restriced"}, "neither a set"),
        (LEVEL, {"swap": "verbs"}, "Choose from: nouns"),
        ("BabyAI-PickupLoc-v0", {"language": "french"}, "can be put in French"),
        ("BabyAI-MixedTrainLocal-v0", {"tasks": ["fly"]}, "tasks must be"),
        (LEVEL, {"actions": ["a" * 101, "b"]}, "up to 100 characters"),
    ],
)
def test_mistakes_are_explained(level, arguments, message):
    with pytest.raises(ValueError, match=message):
        make_babyai_text(level, **arguments).reset(seed=0)
