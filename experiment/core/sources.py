"""What a run records of a user's function or class, so that a change to it is noticed. None of it is run."""

import ast
import hashlib
import inspect
import linecache
import re
import sys
import textwrap
from argparse import Namespace
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from scenarios.core.errors import is_our_module, is_users_file

Description = dict[str, Any]

_DEEPEST = 12  # levels of helpers and containers
_LONGEST_VALUE = 80


def name_of(code: Any) -> str:
    """The `__name__` of a function or class. An instance without one has that of its class."""
    return getattr(code, "__name__", None) or (
        name_of(code.func) if isinstance(code, partial) else type(code).__name__
    )


def describe(code: Any) -> Description:
    """The `name` and `source` of the `code`, the sources of its `helpers`, and the `values` it reads."""
    reader = _Reader(state=set())
    reader.read("", code)
    reader = _Reader(reader.state)  # again, now that it is known which variables are the code's own state
    reader.read("", code)
    source = reader.sources.pop("", None)
    return {"name": name_of(code), "source": source, "helpers": reader.sources, "values": reader.values}


def changes(before: Description, now: Description) -> list[str]:
    """What differs between two descriptions, in words. Comments, docstrings and layout do not count."""
    old, new = (
        {"its source": _syntax(each["source"])}
        | {f"the source of {name}": _syntax(source) for name, source in each["helpers"].items()}
        | {f"the value of {name}": value for name, value in each["values"].items()}
        for each in (before, now)
    )
    return [what for what in old | new if old.get(what) != new.get(what)]


def digest(content: str | bytes) -> str:
    return hashlib.sha256(content if isinstance(content, bytes) else ascii(content).encode()).hexdigest()[:8]


class _Reader:
    """Follows a callable through the user's code. Each thing is keyed by the variables that lead to it."""

    def __init__(self, state: set[str]) -> None:
        self.state = state  # variables that the code itself changes, such as a count of calls
        self.sources: dict[str, str] = {}
        self.values: dict[str, str] = {}
        self._seen: dict[int, Any] = {}
        self._depth = 0

    def read(self, path: str, value: Any, attributes: Collection[str] = ()) -> str | None:
        """Returns the `value` as text if it is data. Of a module, only these `attributes` are read."""
        if value is None or isinstance(value, int | float | str | bytes | range):
            return repr(value)
        if self._depth > _DEEPEST or id(value) in self._seen:
            return None
        self._depth += 1
        text = self._data(path, value, attributes)
        if text is None:
            self._variables(path, self._inside(path, value, attributes), attributes)
            is_library = not _is_users(getattr(value, "__module__", None) or "builtins")
            if inspect.isroutine(value) and is_library:
                text = repr(name_of(value))  # a library's function counts by its name
        self._depth -= 1
        return text

    def _data(self, path: str, value: Any, attributes: Collection[str]) -> str | None:
        if isinstance(value, type | ModuleType):
            return None
        if isinstance(value, PurePath):
            return repr(value.name)  # its folder may move with the project
        if isinstance(value, dict):
            return self._data(path, list(value.items()), attributes)
        if isinstance(value, list | tuple | set | frozenset):
            texts = [str(self.read(f"{path}[{place}]", each, attributes)) for place, each in enumerate(value)]
            return f"[{', '.join(texts if isinstance(value, list | tuple) else sorted(texts))}]"
        if hasattr(type(value), "tolist"):  # an array or a tensor
            return _array_text(value)
        return value.to_csv() if hasattr(type(value), "to_csv") else None

    def _inside(self, path: str, value: Any, attributes: Collection[str]) -> Mapping[str, Any]:
        """The variables of a `value` that is not data."""
        if isinstance(value, ModuleType | Namespace | SimpleNamespace):
            is_own = not isinstance(value, ModuleType) or _is_users(value.__name__)
            return {name: vars(value)[name] for name in attributes if is_own and name in vars(value)}
        self._seen[id(value)] = value
        if isinstance(value, partial):
            self.read(path, value.func)
            return {f"argument {place}": each for place, each in enumerate(value.args, 1)} | value.keywords
        if isinstance(value, MethodType):
            self.read(path, value.__func__)
            return {"self": value.__self__}
        if isinstance(value, type):
            return self._class(path, value)
        if wrapped := getattr(value, "__dict__", {}).get("__wrapped__"):  # by a decorator
            self.read(path, wrapped)
            path = f"{path}@"
        if isinstance(value, FunctionType):
            module = value.__globals__.get("__name__")  # a wrapper borrows the __module__ of what it wraps
            if _is_users(module) or not (path or is_our_module(module)):
                self._keep(path, _function_source(value.__code__, value.__code__.co_filename))
            self._function(path, value)
            return {}
        variables = {}
        if _is_users(type(value).__module__):
            self.read(path, type(value))
            slots = [name for name in getattr(value, "__slots__", ()) if hasattr(value, name)]
            variables = {name: getattr(value, name) for name in slots} | getattr(value, "__dict__", {})
        if hasattr(type(value), "state_dict"):  # a network, whose private variables are torch's
            variables = {name: each for name, each in variables.items() if not re.match("_|training$", name)}
            variables["weights"] = value.state_dict()
        return variables

    def _class(self, path: str, kind: type) -> Mapping[str, Any]:
        if is_our_module(kind.__module__) or (path and not _is_users(kind.__module__)):
            return {}
        if source := _class_source(kind):
            self._keep(path, source)
        if not _is_users(kind.__module__):
            return {}
        members: dict[str, Any] = {base.__name__: base for base in kind.__bases__}
        for name, member in vars(kind).items():
            method = _method(member)
            if source and method and (name.endswith("__") or f"def {name}(" in source):
                self._function(path, method)  # its source is part of the class's, or follows from it
            else:
                members[f"{name}()" if method else name] = method or member
        return members

    def _function(self, path: str, function: FunctionType) -> None:
        code = function.__code__
        names = sorted({name for each in _nested(code) for name in each.co_names})
        parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
        variables = {each.name: each.default for each in parameters if each.default is not each.empty}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # the variable has no value yet
                variables[name] = cell.cell_contents
        if _is_users(function.__globals__.get("__name__")):
            known = function.__globals__
            self._variables(path, variables | {name: known[name] for name in names if name in known}, names)
            self._variables(path, vars(function), names)
        else:  # a library's wrapper may hold the user's code
            self._variables(path, {name: each for name, each in variables.items() if callable(each)}, ())

    def _variables(self, path: str, variables: Mapping[str, Any], attributes: Collection[str]) -> None:
        for name, value in variables.items():
            if name.endswith("__") or (name in self.state and not callable(value)):
                continue
            key = f"{path}.{name}" if path else name
            if (text := self.read(key, value, attributes)) is not None:
                # Text may be a secret, such as the key to a service.
                is_shown = len(text) <= _LONGEST_VALUE and not set(text) & set("'\"\n")
                self.values[key] = text if is_shown else f"#{digest(text)}"

    def _keep(self, path: str, source: str) -> None:
        self.sources[path] = source
        self.state |= set(_assigned(source))


def _is_users(module: str | None) -> bool:
    """Whether a module is a script, a notebook or a file of the user's, and not ours or a library's."""
    if module == "__main__" or module not in sys.modules:
        return True
    return is_users_file(vars(sys.modules[module]).get("__file__") or "")


def _array_text(value: Any) -> str:
    array = np.asarray(value.detach().cpu().float() if hasattr(value, "detach") else value)
    is_large = array.size > _LONGEST_VALUE and array.dtype != object
    return f"#{digest(repr(array.shape).encode() + array.tobytes())}" if is_large else repr(value.tolist())


def _method(member: Any) -> FunctionType | None:
    inner = member.fget if isinstance(member, property) else member
    inner = inner.__func__ if isinstance(inner, staticmethod | classmethod) else inner
    return inspect.unwrap(inner) if isinstance(inner, FunctionType) else None


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@cache  # so that it stays the source that was loaded, even if the file is then edited
def _function_source(code: CodeType, file: str) -> str:
    """Without a source, as after `exec`, a digest of the compiled code stands in for it."""
    text, nodes = _parsed(file)
    if code.co_name == "<lambda>":  # a line may have several, so take the innermost whose body has its steps
        places = [(line, start) for line, _, start, end in code.co_positions() if line and end]
        for node in reversed(nodes):
            if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno:
                body: Any = node.body
                first, last = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
                if any(first <= place < last for place in places[1:] or places):
                    return ast.get_source_segment(text, node) or ""
    for node in nodes:
        is_named = isinstance(node, ast.FunctionDef) and node.name == code.co_name
        if is_named and _first_line(node) == code.co_firstlineno:
            return _lines(text, node)
    compiled = [
        (each.co_code, each.co_names, [c for c in each.co_consts if not isinstance(c, CodeType | frozenset)])
        for each in _nested(code)
    ]
    return f"'Compiled code without a source: {digest(repr(compiled))}'"


@cache
def _class_source(kind: type) -> str | None:
    """Found by way of its methods, since `inspect` cannot find a class of a notebook."""
    for method in filter(None, map(_method, vars(kind).values())):
        text, nodes = _parsed(method.__code__.co_filename)
        for node in nodes:
            is_named = isinstance(node, ast.ClassDef) and node.name == kind.__name__
            if is_named and node.lineno < method.__code__.co_firstlineno <= node.end_lineno:
                return _lines(text, node)
    with suppress(OSError, TypeError, SyntaxError):
        return textwrap.dedent(inspect.getsource(kind))
    return None


def _parsed(file: str) -> tuple[str, list[Any]]:
    """The text of a file or a notebook's cell, and its nodes with the outer ones first."""
    linecache.checkcache(file)
    text = "".join(linecache.getlines(file))
    return text, list(ast.walk(_tree(text)))


def _first_line(node: Any) -> int:
    return min(each.lineno for each in (node, *node.decorator_list))


def _lines(text: str, node: Any) -> str:
    return textwrap.dedent("\n".join(text.split("\n")[_first_line(node) - 1 : node.end_lineno]) + "\n")


def _tree(source: str) -> ast.AST:
    """A lambda may need brackets, and a comment at the margin may have kept a function indented."""
    for form in "{}", "({}\n)", "if 1:\n{}":
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            tree = ast.parse(form.format(source))
            return ast.Module(tree.body[0].body, []) if form.startswith("if") else tree  # type: ignore[attr-defined]
    return ast.Constant(source)


def _syntax(source: str | None) -> str:
    tree = _tree(source or "")
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree)


def _assigned(source: str) -> Iterator[str]:
    """The variables and attributes that this `source` changes, other than to set up a new instance."""
    nodes: list[Any] = list(ast.walk(_tree(source)))
    methods = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    setting_up = {node for method in methods if method.name.endswith("init__") for node in ast.walk(method)}
    for node in nodes:
        match node:
            case ast.Global(names) | ast.Nonlocal(names):
                yield from names
            case ast.Attribute(ast.Name("self"), _, ast.Store()) if node in setting_up:
                pass
            case ast.Attribute(_, name, ast.Store()):
                yield name
            case ast.Subscript(target, _, ast.Store()) | ast.Expr(ast.Call(ast.Attribute(target))):
                yield from _variable_in(target)


def _variable_in(target: ast.AST) -> Iterator[str]:
    """The variable that an expression such as `seen[key]` or `self.seen.setdefault(key, [])` reaches into."""
    match target:
        case ast.Name(name) | ast.Attribute(_, name):
            yield name
        case ast.Subscript(inner) | ast.Call(ast.Attribute(inner)):
            yield from _variable_in(inner)
