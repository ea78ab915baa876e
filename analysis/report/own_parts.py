"""The user's own parts of a run, in words. The pages and the paper escape them, as they do all text."""

import json
from collections.abc import Mapping
from typing import Any

from analysis.runs.run import Run

_ROLES = {
    "scenario": "The game was {}.",
    "learner": "The learner was {}.",
    "links": "One kind of link was {}.",
    "speaker": "The speaker was {}.",
    "listener": "The listener was {}.",
    "losses": "In play, the objective also had the loss {}.",
    "reward": "In training, {} replaced the game's reward, which the scores still report.",
    "channel": "Messages passed through the channel {}, in training and in every score.",
    "never_seen": "The function {} chose the meanings that were never seen.",
    "measures": "Each generation was also measured by {}.",
    "hand_over": "The function {} made each generation after the first, in place of birth and imitation.",
}
_MOST_VALUES = 6


def is_ours(part: Mapping[str, Any]) -> bool:
    """Whether a part is one that we ship, such as a game of mpe2's, so that a run stores no source of it."""
    return part["source"] is None and part["reference"].startswith(("learners.", "scenarios."))


def part_text(part: Mapping[str, Any]) -> str:
    """A part's name and arguments, such as erase(rate=0.2), and any other numbers that it reads."""
    arguments = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in part["arguments"].items()]
    numbers = [
        f"{key}={text}"
        for key, text in part["values"].items()
        if key.isidentifier() and key not in part["arguments"] and text[:1] != "#" and text != "None"
    ]
    is_shown = bool(numbers) and part["setting"] != "scenario"  # settings can override a game's own numbers
    read = f" with {', '.join(numbers[:_MOST_VALUES])}" * is_shown
    return part["name"] + f"({', '.join(arguments)})" * bool(arguments) + read


def setting_text(run: Run, setting: str) -> str:
    """The parts that a setting names. Empty if it names none, or if the run is too old to record them."""
    return " and ".join(part_text(part) for part in run.parts if part["setting"] == setting)


def part_sentences(run: Run) -> list[str]:
    """What each of the user's parts did, and whether its code was changed on the way."""
    sentences = [
        _ROLES.get(part["setting"], "The run used {}.").format(part_text(part)) for part in run.parts
    ]
    return sentences + [
        f"The code of {part['name']} was changed after generation {version['generations']}."
        for part in run.parts
        for version in part["earlier"]
    ]
