"""The tree of every registered id, and the test sets."""

from collections.abc import Iterable, Sequence
from itertools import product

from scenarios.social.trees import Tree, one_of

_INTRODUCTIONS = {"N": "No", "E": "Eye_contact", "A": "Ask", "AE": "Ask_Eye_contact"}
_CUES = {
    "Pointing": "Pointing",
    "LangColor": "Language_Color",
    "LangFeedback": "Language_Feedback",
    "Emulation": "Emulation",
}
_TOLD_CUES = ("Pointing", "LangColor", "LangFeedback")
_PROBLEMS = ("Boxes", "Switches", "Generators", "Marble", "Levers", "Doors")
_JOINT = ("LeverDoor", "MarblePush", "MarblePass", "Boxes", "Switches", "Generators", "Marble")
_OBSTACLES = ("No", "A_bit", "Medium", "A_lot")
_SEEKING = "InformationSeeking"


def _problems(names: Iterable[str], objects: int = 2, peer: str = "Y") -> dict[str, Tree]:
    return {name: {"N": one_of(str(objects)), "Peer": one_of(peer)} for name in names}


def _asocial(names: Iterable[str]) -> dict[str, Tree]:
    return _problems(names, objects=1, peer="N")


def _seeking(
    problems: dict[str, Tree],
    introductions: Iterable[str] = "E",
    cues: Iterable[str] = ("Pointing",),
    scaffolding: bool = False,
    joint_attention: Sequence[str] = "",
) -> Tree:
    cued: dict[str, Tree] = {"N": {"Cue_type": one_of(*(_CUES[cue] for cue in cues))}}
    branch = {
        "Pragmatic_frame_complexity": one_of(*(_INTRODUCTIONS[each] for each in introductions)),
        "Scaffolding": cued | one_of(*"Y" * scaffolding),
        "Problem": problems,
    }
    if joint_attention:
        branch["JA_recursive"] = one_of(*joint_attention)
    return {"Env_type": {"Information_seeking": branch}}


def _roles(roles: str = "AB", version: str = "Social") -> Tree:
    return {"Role": one_of(*roles), "Version": one_of(version)}


def _joint(problems: dict[str, Tree]) -> Tree:
    return {"Env_type": {"Collaboration": {"Problem": problems}}}


def _stealing(movements: Sequence[str], obstacles: Iterable[str], asocial: bool = False) -> Tree:
    versions = one_of(*["Asocial"] * asocial)
    if movements:
        versions["Social"] = {"NPC_movement": one_of(*movements)}
    return {"Env_type": {"AppleStealing": {"Version": versions, "Obstacles": one_of(*obstacles)}}}


def _seeking_trees() -> dict[str, Tree]:
    """A name of the form <introduction><cue><problem> stands for every such combination."""
    trees = {
        "AsocialBox": _seeking(_asocial(["Boxes"])),
        "EAsocial": _seeking(_asocial(_PROBLEMS)),
        "EAsocialDoors": _seeking(_asocial(["Doors"])),
        "EEmulationNoDistrDoors": _seeking(_problems(["Doors"], 1), cues=["Emulation"]),
        "EEmulationNoDistr": _seeking(_problems(_PROBLEMS[:-1], 1), cues=["Emulation"]),
        "EEmulationDistr": _seeking(_problems(_PROBLEMS[:-1]), cues=["Emulation"]),
        "ECues": _seeking(_problems(_PROBLEMS), cues=_TOLD_CUES),
    }
    for introduction, cue, problem in product(_INTRODUCTIONS, _CUES, _PROBLEMS):
        trees[introduction + cue + problem] = _seeking(_problems([problem]), [introduction], [cue])
    held_out = _problems(_PROBLEMS[:-1]) | _asocial(["Doors"])
    for cue in _TOLD_CUES:
        trees[f"E{cue}"] = _seeking(_problems(_PROBLEMS), cues=[cue])
        trees[f"E{cue}HeldoutDoorsTrain"] = _seeking(held_out, cues=[cue])
        trees[f"JAE{cue}HeldoutDoorsTrain"] = _seeking(held_out, cues=[cue], joint_attention="YN")
        for problem in _PROBLEMS:
            trees[f"JAE{cue}{problem}"] = _seeking(_problems([problem]), cues=[cue], joint_attention="Y")
    return {name + _SEEKING: tree for name, tree in trees.items()}


def _joint_trees() -> dict[str, Tree]:
    others = {name: _roles() for name in _JOINT if name != "MarblePass"}
    trees = {
        **{name: {name: _roles()} for name in _JOINT},
        "MarblePassA": {"MarblePass": _roles("A")},
        "MarblePassB": {"MarblePass": _roles("B")},
        "AsocialMarble": {"MarblePass": _roles("B", "Asocial")},
        "RoleReversalGroupExperimental": others | {"MarblePass": _roles("B")},
        "RoleReversalGroupControl": others | {"MarblePass": _roles("B", "Asocial")},
    }
    return {f"{name}Collaboration": _joint(problems) for name, problems in trees.items()}


def _full_tree() -> Tree:
    passing: Tree = {"Version": {"Social": {"Role": one_of("A", "B")}, "Asocial": {"Role": one_of("B")}}}
    parts = (
        _seeking(_problems(_PROBLEMS), _INTRODUCTIONS, _CUES, scaffolding=True),
        _joint({name: _roles() for name in _JOINT} | {"MarblePass": passing}),
        _stealing(["Rotating", "Walking"], _OBSTACLES, asocial=True),
    )
    return {"Env_type": {name: branch for part in parts for name, branch in part["Env_type"].items()}}


def _trees() -> dict[str, Tree]:
    trees = _seeking_trees() | _joint_trees() | {"Full": _full_tree()}
    problems, feedback = _problems(_PROBLEMS), ["LangFeedback"]
    for introduction in _INTRODUCTIONS:
        trees[f"{introduction}LangFeedbackTrainFormatsCS"] = _seeking(problems, [introduction], feedback)
    trees["AELangFeedbackTrainScaffoldingCS"] = _seeking(problems, _INTRODUCTIONS, feedback, scaffolding=True)
    for level in _OBSTACLES:
        trees[f"AppleStealingObst_{level}"] = _stealing(["Rotating"], [level])
        trees[f"AppleStealingWalkObst_{level}"] = _stealing(["Walking"], [level])
        trees[f"AsocialAppleStealingObst_{level}"] = _stealing([], [level], asocial=True)
    return trees


def _test_sets() -> dict[str, list[str]]:
    def each_problem(start: str) -> list[str]:
        return [start + problem + _SEEKING for problem in _PROBLEMS]

    by_cue = [f"E{cue}{_SEEKING}" for cue in _TOLD_CUES]
    reversal = ("MarblePassA", "MarblePassB", "AsocialMarble", *(p for p in _JOINT if p != "MarblePass"))
    sets = {
        "SocialAI": [name for cue in _CUES for name in each_problem(f"E{cue}")]
        + [f"{name}Collaboration" for name in _JOINT[:3]]
        + ["AppleStealingObst_No"],
        "SocialAIGS": ["Full", *by_cue],
        "SocialAICuesGS": [f"ECues{_SEEKING}", *by_cue],
        "BoxesPointing": [f"EPointingBoxes{_SEEKING}"],
        "NoDistrEmulation": [f"EEmulationNoDistrDoors{_SEEKING}"],
        "DistrEmulation": [f"EEmulationDoors{_SEEKING}"],
        "RoleReversal": [f"{name}Collaboration" for name in reversal],
    }
    for joint, cue in product(("", "JA"), _TOLD_CUES):
        sets[joint + cue] = [*each_problem(f"{joint}E{cue}"), f"EAsocialDoors{_SEEKING}"]
    return sets | {f"{each}Formats": each_problem(f"{each}LangFeedback") for each in _INTRODUCTIONS}


def _id(name: str) -> str:
    return f"SocialAI-{name}ParamEnv-v1"


TREES = {_id(name): tree for name, tree in _trees().items()}
TEST_SETS = {f"{name}TestSet": tuple(map(_id, members)) for name, members in _test_sets().items()}
