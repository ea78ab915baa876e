"""The links that settings name: telling one from a learner, and making each with its arguments."""

import pkgutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from analysis.core.errors import InputError
from experiment.core.importing import call_with, import_callable
from experiment.core.run_folder import RunFolder
from experiment.core.settings import Values
from experiment.iterated.parts import signature_of
from experiment.iterated.settings import PARTS, Settings

_OURS = {
    "language-model": "experiment.links.language_model:LanguageModel",
    "person": "experiment.links.person:Person",
}
_NETWORKS = "experiment.iterated.linked.networks:Networks"
_METHODS = ("learn", "speak")


def names_links(settings: Settings) -> bool:
    """Whether the generations are links. A run that has begun knows, and need not import its learner."""
    learner = settings.network.learner
    if settings.chain.has_links or settings.chain.links or learner in _OURS:
        return True
    kind = import_callable(learner, "learner") if ":" in learner else None
    return not hasattr(kind, "make_policy") and any(hasattr(kind, method) for method in _METHODS)


class Links:
    """The kinds of link that the generations take in turn. Making one refuses an unknown link or argument."""

    def __init__(self, settings: Settings) -> None:
        chain, network = settings.chain, settings.network
        self._names = chain.links or (network.learner,)
        self._kinds = {name: _kind(name) for name in self._names}
        # A run keeps the defaults that our links had when it began.
        folder = RunFolder(settings.run.out or Path())
        kept = (
            folder.read_json("config.json").get("links", {}) if settings.run.out and folder.holds_run else {}
        )
        self._arguments: dict[str, Values] = {
            name: {} if ":" in name else _defaults(kind) | kept.get(name, {})
            for name, kind in self._kinds.items()
        }
        given = chain.links_args if chain.links else network.learner_args
        for key, value in sorted(given.items(), key=lambda each: "." in each[0]):  # one link's own come last
            owner, _, argument = key.rpartition(".")
            if is_table := isinstance(value, dict) and key in map(_own_name, self._names):
                owner = key
            for each, own in value.items() if is_table else [(argument, value)]:
                self._add(owner, each, own)

    @property
    def recorded(self) -> dict[str, Values]:
        """All arguments of each of our links, for config.json. A user's class is recorded as a part."""
        return {name: own for name, own in self._arguments.items() if ":" not in name}

    def name(self, generation: int) -> str:
        return _own_name(self._reference(generation))

    def is_first(self, generation: int) -> bool:
        """Whether no earlier generation is a link of this one's kind."""
        return self._names.index(self._reference(generation)) == generation - 1

    def make(self, game: Any) -> Any:
        """A new link for the `game`'s generation."""
        name = self._reference(game.generation)
        kind, subject = self._kinds[name], f"The link {_own_name(name)}"
        wants_game = "game" in signature_of(kind).parameters
        try:
            return call_with(kind, subject, **self._arguments[name], **({"game": game} if wants_game else {}))
        except ValidationError as error:
            if ":" in name:
                raise
            fault = error.errors()[0]
            raise InputError(f"{subject} cannot take that {fault['loc'][0]}. {fault['msg']}.") from None

    def _reference(self, generation: int) -> str:
        return self._names[(generation - 1) % len(self._names)]

    def _add(self, owner: str, argument: str, value: Any) -> None:
        """Give an `argument` to the link called `owner`, or without one to each that takes it."""
        named = {
            name: _parameters(kind) for name, kind in self._kinds.items() if owner in ("", _own_name(name))
        }
        takers = [name for name, own in named.items() if argument in own or "**" in own]
        if not takers:
            offers = (f"{_own_name(name)} takes {', '.join(own) or 'none'}" for name, own in named.items())
            why = "; ".join(offers) or f"there is no link {owner}"
            raise InputError(f"No link takes the argument {argument!r}: {why}. Leave it out.")
        for name in takers:
            self._arguments[name][argument] = value


def _kind(name: str) -> Callable[..., Any]:
    if name in PARTS:
        return partial(pkgutil.resolve_name(_NETWORKS), name)
    if name in _OURS:
        return pkgutil.resolve_name(_OURS[name])
    if ":" not in name:
        raise InputError(f"There is no link {name!r}. Choose {', '.join([*_OURS, *PARTS])}, or module:Class.")
    kind = import_callable(name, "link")
    for method in (each for each in _METHODS if not hasattr(getattr(kind, "func", kind), each)):
        raise InputError(
            f"The link {_own_name(name)} has no {method}. Give it learn(meanings, words) and speak(meanings)."
        )
    return kind


def _own_name(name: str) -> str:
    """Of a class, it is the name without its module."""
    return name.partition("#")[0].rpartition(":")[2].rpartition(".")[2]


def _defaults(kind: Callable[..., Any]) -> Values:
    every = signature_of(kind).parameters.values()
    return {each.name: each.default for each in every if each.default is not each.empty}


def _parameters(kind: Callable[..., Any]) -> list[str]:
    every = signature_of(kind).parameters.values()
    return ["**" if each.kind == each.VAR_KEYWORD else each.name for each in every if each.name != "game"]
