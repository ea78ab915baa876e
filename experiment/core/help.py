"""What a training command shows of its settings: `--help` and `--dry-run`."""

import ast
import inspect
import itertools
import json
import re
import shutil
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import fields
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from experiment.core.resolving import Resolved
from experiment.core.settings import FLAGS_ONLY, Values, declared, flag, flatten, takes

_INDENT = " " * 6


def help_text(command: str, kind: Any, resolved: Resolved | None, given: Collection[str] = ()) -> str:
    """The settings that apply to the `resolved` run, with their values in it. Without one: all, bare."""
    summary, _, examples = inspect.cleandoc(kind.__doc__).partition("\n\n")
    idle, values = (resolved.idle, _in_effect(resolved)) if resolved else ({}, {})
    sections = {"The settings that matter most.": list(kind.main)}
    for name, (group, _) in declared(kind).items():
        if name not in kind.main:
            sections.setdefault(inspect.cleandoc(group.__doc__), []).append(name)

    lines = [f"usage: {command} [--SETTING VALUE ...] [--dry-run] [--help]", "", summary, ""]
    lines += ["Examples:", *(f"  {command} {example}" for example in examples.splitlines()), ""]
    lines += _wrapped(
        "This help follows the other flags: it shows only the settings that apply with them, and the "
        "defaults that the run would have. --dry-run prints those as a file for --config, and trains nothing."
    )
    for heading, names in sections.items():
        if shown := [name for name in names if name not in idle]:
            lines += ["", *_wrapped(heading)]
        for name in shown:
            value = f"  ({'given' if name in given else 'default'}: {_text(values[name])})" if values else ""
            explanation = _explanations(declared(kind)[name][0])[name]
            lines += [f"  {_usage(kind, name)}{value}", *_wrapped(explanation, _INDENT)]
    if lacking := dict.fromkeys(needs.what for needs in idle.values()):
        lines += ["", "Further settings apply, and are shown, with:", *(f"  {what}" for what in lacking)]
    return "\n".join(lines)


def settings_file(resolved: Resolved, given: Collection[str], recipes_file: object) -> str:
    """The settings that apply, as TOML. A comment says where each came from, unless that is its part."""
    kind: Any = type(resolved.settings)
    values, in_effect = flatten(resolved.settings), _in_effect(resolved)
    sources = {name: f"recipe {recipe}" for recipe, own in resolved.recipes.items() for name in own}
    sources |= dict.fromkeys(given, "given")
    lines = ["# The settings of this run. Save them, and pass the file as --config."]
    if resolved.recipes:
        lines += [f"# Recipes applied: {', '.join(resolved.recipes)}", f"# They are in {recipes_file}"]
    for group in fields(kind):
        names = [name for name, (owner, _) in declared(kind).items() if owner is group.type]
        if shown := [name for name in names if name not in (*resolved.idle, *FLAGS_ONLY)]:
            lines += ["", f"# {inspect.getdoc(group.type)}"]
        for name in shown:
            try:
                line = f"{name} = {_toml(values[name])}"
            except ValueError:
                line = f"# {name}: {_text(in_effect[name])}"
            lines.append(line + (f"  # {sources[name]}" if name in sources else ""))
    return "\n".join(lines)


def definition(kind: Any, name: str) -> str:
    """The first sentence of a setting's help, for prose: without its full stop, and with flags as names."""
    sentence = re.split(r"\.(?: |$)", _explanations(declared(kind)[name][0])[name])[0]
    return re.sub(r"--([a-z][a-z-]*)", lambda flag: flag[1].replace("-", "_"), sentence)


def _in_effect(resolved: Resolved) -> Values:
    values = flatten(resolved.settings)
    return values | {name: own for name, own in resolved.left_to_game.items() if values[name] is None}


def _toml(value: Any) -> str:
    if value is None:
        raise ValueError("TOML has no None")
    if isinstance(value, dict):
        keys = [key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _toml(key) for key in value]
        return "{" + ", ".join(map("{} = {}".format, keys, map(_toml, value.values()))) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _text(value: Any) -> str:
    """A value as it is written after its flag."""
    if isinstance(value, list | tuple) and value:
        return " ".join(map(str, value))
    return "none" if value in ([], {}) else str(value)


def _usage(kind: Any, name: str) -> str:
    if takes(kind, name, True):
        return f"{flag(name)}, {flag(f'no_{name}')}"
    if takes(kind, name, {}):
        return f"{flag(name)} NAME=VALUE ..."
    annotation = declared(kind)[name][1].type
    return f"{flag(name)} {'|'.join(dict.fromkeys(_placeholders(annotation)))}"


def _placeholders(annotation: Any) -> Iterator[str]:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        yield from parts
    elif origin is tuple:
        each = ["|".join(_placeholders(part)) for part in parts if part is not ...]
        is_nested = any(get_origin(item) is tuple for item in (parts[0], *get_args(parts[0])))
        yield "LIST" if is_nested else " ".join(each) + " ..." * (... in parts)
    elif parts:  # a union, or a type with annotations
        for part in parts[:1] if origin is Annotated else parts:
            yield from _placeholders(part)
    elif annotation is not type(None):
        yield {"int": "N", "float": "X", "str": "NAME", "Path": "PATH"}[annotation.__name__]


@cache
def _explanations(group: Any) -> dict[str, str]:
    """The docstring under each field of a dataclass, and of its bases."""
    found = {}
    for base in reversed(group.__mro__[:-1]):
        definition: Any = ast.parse(inspect.getsource(base)).body[0]
        for line, following in itertools.pairwise(definition.body):
            if isinstance(line, ast.AnnAssign) and isinstance(following, ast.Expr):
                found[ast.unparse(line.target)] = " ".join(ast.literal_eval(following.value).split())
    return found


def _wrapped(text: str, indent: str = "") -> list[str]:
    width = min(shutil.get_terminal_size((120, 0)).columns, 120)
    return textwrap.wrap(text, width, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)
