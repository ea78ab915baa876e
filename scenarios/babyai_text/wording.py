"""Phrases, actions and prompts, in English or French, with or without swapped words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from scenarios.babyai_text.sights import COLOURS, Sight
from scenarios.core.checks import check_choice, check_count
from scenarios.core.errors import WorldError

_AUGMENTED = (
    *("turn left", "turn right", "go forward", "pick up", "drop", "toggle"),
    *("sleep", "do nothing", "think"),
)
ACTION_SETS = {
    "restricted": _AUGMENTED[:3],
    "canonical": _AUGMENTED[:6],
    "augmented": _AUGMENTED,
    "synonyms": ("rotate left", "rotate right", "move ahead", "take", "release", "switch"),
}

_NOUNS = ("key", "ball", "box")
_GOAL_LABEL = "Goal of the agent"
_MAX_ACTIONS, _LONGEST_NAME = 100, 100


def _pairs(old: Sequence[str], new: str) -> dict[str, str]:
    return dict(zip(old, new.split(", "), strict=True))


SWAPS = {
    "nouns": _pairs(_NOUNS, "chair, table, car"),
    "adjectives": _pairs(COLOURS, "vermilion, jade, cyan, violet, golden, silver"),
    "invented-nouns": _pairs(_NOUNS, "dax, xolo, afze"),
    "invented-adjectives": _pairs(COLOURS, "faze, jatu, croh, vurst, gakul, sil"),
    "invented-both": _pairs(_NOUNS + COLOURS, "dax, xolo, afze, faze, jatu, croh, vurst, gakul, sil"),
    "goal-as-wish": {_GOAL_LABEL: "I would like the agent to"},
    "goal-as-order": {_GOAL_LABEL: "You have to"},
    "actions": dict(zip(ACTION_SETS["canonical"], ACTION_SETS["synonyms"], strict=True)),
    # A control, in the goal alone: an agent that tries every thing in turn loses nothing by it.
    "vague-goal": {f"{colour} {noun}".strip(): "object" for colour in (*COLOURS, "") for noun in _NOUNS},
}
_FRENCH = {
    **_pairs((*_NOUNS, "door", "object"), "clef, balle, boîte, porte, chose"),
    **_pairs(COLOURS, "rouge, verte, bleue, violette, jaune, grise"),
    **_pairs(("open", "closed", "locked", "the", "a"), "ouverte, fermée, fermée à clef, la, une"),
    **_pairs(_AUGMENTED[:3], "tourner à gauche, tourner à droite, aller tout droit"),
    **_pairs(_AUGMENTED[3:], "attraper, lâcher, basculer, dormir, ne rien faire, penser"),
}


@dataclass(frozen=True)
class Wording:
    """`actions` are the name of a set, or the names themselves. An action's place decides what it does.

    A prompt holds the last `history` observations. `swap` names one of SWAPS.
    """

    actions: str | Sequence[str] = "canonical"
    history: int = 3
    language: str = "english"
    swap: str | None = None

    def __post_init__(self) -> None:
        check_choice("language", self.language, ("english", "french"))
        check_count("history", self.history, 1, 100)
        if self.swap not in (None, *SWAPS):
            raise ValueError(f"There is no swap {self.swap!r}. Choose from: {', '.join(SWAPS)}.")
        if self.swap and self.language == "french":
            raise ValueError("Words can be swapped only in English. Leave out the swap, or the language.")
        names = self.action_names  # as the agent reads them, since a swap can make two names one
        if len(names) > _MAX_ACTIONS or any(len(name) > _LONGEST_NAME for name in names):
            raise ValueError(
                f"actions must be at most {_MAX_ACTIONS} names of up to {_LONGEST_NAME} characters."
            )
        if len(names) < 2 or len(set(names)) < len(names) or not all(map(str.strip, names)):
            raise ValueError(
                f"The actions {self.actions!r} are neither a set ({', '.join(ACTION_SETS)}) nor two or more "
                "different names, such as: turn_left turn_right go_forward."
            )

    @property
    def action_names(self) -> tuple[str, ...]:
        changes = _FRENCH if self.language == "french" else SWAPS["actions"] if self.swap == "actions" else {}
        return tuple(changes.get(name, name) for name in self._listed())

    def phrase(self, sight: Sight) -> str:
        if self.language == "french":
            return _in_french(sight)
        return _in_english(sight) if self.swap == "vague-goal" else self._swapped(_in_english(sight))

    def prompt(self, mission: str, views: Sequence[Sequence[str]], taken: Sequence[int]) -> str:
        """`views` are the phrases of each observation, and `taken` the actions between them."""
        names = self.action_names
        if self.language == "french":
            head = f"Actions possibles pour l'agent: {', '.join(names)} \n "
            head += f"But de l'agent: {_french_goal(mission)}"
        else:
            head = f"Possible action of the agent: {', '.join(names)} \n "
            head += self._swapped(f"{_GOAL_LABEL}: {mission}")
        steps = list(zip(views, [*(names[action] for action in taken), ""], strict=True))[-self.history :]
        return head + "".join(
            f" \n Observation {index}: {''.join(f'{phrase}, ' for phrase in view)}\n Action {index}: {action}"
            for index, (view, action) in enumerate(steps)
        )

    def _listed(self) -> tuple[str, ...]:
        names = list(self.actions) if isinstance(self.actions, list | tuple) else [self.actions]
        if len(names) == 1 and str(names[0]) in ACTION_SETS:
            return ACTION_SETS[str(names[0])]
        return tuple(str(name).replace("_", " ") for name in names)

    def _swapped(self, text: str) -> str:
        if self.swap in (None, "actions"):  # a mission's "pick up" is no action's name
            return text
        swaps = SWAPS[str(self.swap)]
        return re.sub(rf"\b({'|'.join(swaps)})\b", lambda found: swaps[found[0]], text)


def _in_english(sight: Sight) -> str:
    thing = " ".join(filter(None, (sight.state, sight.colour, sight.kind)))
    legs = (abs(sight.right), "left" if sight.right < 0 else "right"), (sight.forward, "forward")
    where = " and ".join(f"{steps} step{'s' * (steps > 1)} {way}" for steps, way in legs if steps)
    return (
        f"You see {'an' if sight.state == 'open' else 'a'} {thing} {where}"
        if where
        else f"You carry a {thing}"
    )


def _in_french(sight: Sight) -> str:
    thing = " ".join(_FRENCH.get(word, word) for word in (sight.kind, sight.colour, sight.state) if word)
    legs = (abs(sight.right), "à gauche" if sight.right < 0 else "à droite"), (sight.forward, "devant")
    where = " et ".join(f"{steps} pas {way}" for steps, way in legs if steps)
    if sight.kind == "wall":
        return f"Tu vois un mur à {where}"
    return f"Tu vois une {thing} {where}" if where else f"Tu portes une {thing}"


def _french_goal(mission: str) -> str:
    found = re.fullmatch(rf"go to (the|a) (?:({'|'.join(COLOURS)}) )?(key|ball|box|door|object)", mission)
    if not found:
        raise WorldError(
            f"Only missions like 'go to the red ball' can be put in French, not {mission!r}. "
            "Use a level such as BabyAI-GoToLocal-v0."
        )
    return "aller à " + " ".join(_FRENCH[word] for word in found.group(1, 3, 2) if word)
