"""The public surface, as data. `python -m tests.surface` adds what is new to the record."""

import dataclasses
import importlib
import inspect
import json
import pkgutil
import typing
from pathlib import Path

ROOT = Path(__file__).parents[1]
RECORD = ROOT / "tests/fixtures/public-surface.json"
PACKAGES = ("analysis", "experiment", "learners", "scenarios")
TRAINING = {
    "experiment.iterated": "experiment.iterated.resolve:resolve",
    "experiment.grid": "experiment.grid.resolve:resolve",
    "experiment.llm": "experiment.llm.resolve:resolve",
    "experiment.text_gym": "experiment.text_gym.resolve:resolve",
    "experiment.social": "experiment.social.resolve:resolve",
}
OTHERS = {
    "experiment.evaluate": "experiment.core.options:EvaluateOptions",
    "experiment.play": "experiment.core.options:PlayOptions",
    "experiment.study": "experiment.study:Options",
    "experiment.bench": "experiment.bench:Options",
    "experiment.dashboard": "experiment.dashboard:Options",
    "analysis.report": "analysis.report.__main__:Settings",
    "analysis.paper": "analysis.paper:Settings",
    "analysis.score": "analysis.score:Settings",
}


def groups(command):
    """The dataclasses whose fields are a command's flags."""
    if command in OTHERS:
        return [pkgutil.resolve_name(OTHERS[command])]
    return [group.type for group in dataclasses.fields(pkgutil.resolve_name(TRAINING[command]).kind)]


def flags(command):
    """Each flag, with the words and the types that it accepts."""
    found = {
        "--" + name.replace("_", "-"): _accepted(hint)
        for group in groups(command)
        for name, hint in typing.get_type_hints(group).items()
    }
    if command in TRAINING:
        found["--preset"] += pkgutil.resolve_name(TRAINING[command]).presets
    return found


def _accepted(hint):
    if typing.get_origin(hint) is typing.Literal:
        return list(typing.get_args(hint))
    if typing.get_origin(hint) is dict:
        return ["<dict>"]
    parts = [part for part in typing.get_args(hint) if part not in (type(None), ...)]
    inner = list(dict.fromkeys(word for part in parts for word in _accepted(part)))
    return ["<tuple>"] * (typing.get_origin(hint) is tuple) + inner if parts else [f"<{hint.__name__}>"]


def signatures():
    """The parameters of every name in an `__all__`, and of those classes' public members."""
    found = {}
    for path in sorted(path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        if "\n__all__" in path.read_text(encoding="utf-8"):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
            module = importlib.import_module(name)
            for public in module.__all__:
                found |= _describe(f"{name}:{public}", getattr(module, public))
    return found


def _describe(name, value):
    is_ours = inspect.isclass(value) and value.__module__.startswith(PACKAGES)
    is_error = is_ours and issubclass(value, Exception)
    found = {name: _parameters(value) if inspect.isfunction(value) or (is_ours and not is_error) else []}
    for base in value.__mro__ if is_ours else ():
        for member in vars(base) if base.__module__.startswith(PACKAGES) else ():
            if not member.startswith("_"):
                each = getattr(value, member)
                found[f"{name}.{member}"] = _parameters(each) if callable(each) else []
    return found


def _parameters(function):
    """As in the source, without types and with `...` for any default."""
    plain = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in inspect.signature(function).parameters.values()
    ]
    text = str(inspect.Signature(plain))[1:-1].replace("Ellipsis", "...")
    return text.split(", ") if text else []


def still_callable(old, new):
    """Whether every call that fitted the `old` parameters fits the `new` ones."""

    def split(parameters):
        end = next((i for i, each in enumerate(parameters) if each.startswith("*")), len(parameters))
        return parameters[:end], set(parameters[end:]) - {"*"}

    (old_places, old_keywords), (new_places, new_keywords) = split(old), split(new)
    in_place = len(new_places) >= len(old_places) and all(
        now in (before, f"{before}=...") for before, now in zip(old_places, new_places, strict=False)
    )
    kept = all({each, f"{each}=..."} & {*new_places, *new_keywords} for each in old_keywords)
    return in_place and kept and all("=" in each or "*" in each for each in set(new) - set(old))


def surface():
    commands = {f"{name} {flag}": words for name in TRAINING | OTHERS for flag, words in flags(name).items()}
    return {"python": signatures(), "flags": commands}


def broken(old, new):
    fits = {"python": still_callable, "flags": lambda before, now: set(before) <= set(now)}
    return [
        name
        for part in fits
        for name, before in old[part].items()
        if name not in new[part] or not fits[part](before, new[part][name])
    ]


if __name__ == "__main__":
    current = surface()
    if RECORD.exists() and (lost := broken(json.loads(RECORD.read_text()), current)):
        raise SystemExit(f"These were released, and must keep working: {', '.join(lost)}")
    parts = (
        f'"{part}": {{\n' + ",\n".join(f'  "{k}": {json.dumps(v)}' for k, v in entries.items()) + "\n}"
        for part, entries in current.items()
    )
    RECORD.write_text("{" + ",\n".join(parts) + "}\n")
