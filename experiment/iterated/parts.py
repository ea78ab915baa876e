"""The user's own parts of a lineage, as its settings name them: found, checked, and given their arguments."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from analysis.core.errors import InputError
from experiment.core.importing import import_callable
from experiment.core.settings import Values, flag
from experiment.core.sources import name_of
from experiment.iterated.settings import Settings

# The settings that take functions: what messages call one, and what it is called with.
FUNCTIONS = {
    "losses": ("loss", ("interaction",)),
    "reward": ("reward", ("interaction",)),
    "channel": ("channel", ("symbols", "generator")),
    "never_seen": ("never_seen function", ("meaning",)),
    "measures": ("measure", ("generation",)),
    "hand_over": ("hand-over", ("lineage",)),
}
CLASSES = (
    "scenario",
    "learner",
    "speaker",
    "listener",
    "encoder",
    "links",
)  # no agent can be made without these
CODE = (*CLASSES, *FUNCTIONS)
LISTS = ("losses", "measures", "links")
# What our own trainers log under losses/.
_OUR_LOSSES = {
    *("policy_loss", "value_loss", "belief_loss", "prediction_loss", "signalling_loss", "answer_pull_loss"),
    *("speaker_loss", "listener_loss", "supervision_loss"),
    *("entropy", "approx_kl", "clipfrac", "explained_variance", "value", "grad_norm", "learning_rate"),
}


class Part:
    """A user's function with its `arguments` bound. It has the function's name, signature and attributes."""

    def __init__(self, function: Callable[..., Any], arguments: Values) -> None:
        inner = function.func if isinstance(function, partial) else function
        for owner in *reversed(type(inner).__mro__), inner, function:
            vars(self).update(each for each in getattr(owner, "__dict__", {}).items() if each[0][0] != "_")
        self.__wrapped__, self.__name__, self.arguments = function, name_of(function), arguments

    def __call__(self, *inputs: Any, **more: Any) -> Any:
        return self.__wrapped__(*inputs, **more, **self.arguments)


class Parts:
    """The user's functions. Making one refuses any that could not be called or recorded."""

    def __init__(self, settings: Settings) -> None:
        values = vars(settings.parts) | {"never_seen": settings.lineage.never_seen}
        self.by_setting = {setting: _bound(setting, values) for setting in FUNCTIONS}
        self.losses, self.measures = self.by_setting["losses"], self.by_setting["measures"]
        self.reward, self.channel, self.hand_over, self.never_seen = (
            next(iter(self.by_setting[each]), None)
            for each in ("reward", "channel", "hand_over", "never_seen")
        )


def names_in_setting(settings: Mapping[str, Any], setting: str) -> list[str]:
    """The code that one of the `settings` names."""
    value = settings.get(setting)
    listed = value if setting in LISTS and isinstance(value, list | tuple) else [value]
    return [name for name in listed if isinstance(name, str) and ":" in name]


def noun_for(setting: str) -> str:
    """What messages call the code of this `setting`."""
    return FUNCTIONS[setting][0] if setting in FUNCTIONS else setting


def _bound(setting: str, values: Values) -> list[Part]:
    functions = [import_callable(name, noun_for(setting)) for name in names_in_setting(values, setting)]
    if not functions:
        return []  # any arguments are refused as idle, unless a study's control shares them
    if setting in LISTS:
        _check_names(setting, list(map(name_of, functions)))
    arguments = _share_arguments(setting, functions, values[f"{setting}_args"])
    for function, own in zip(functions, arguments, strict=True):
        _check_call(setting, function, own)
    return list(map(Part, functions, arguments))


def _check_names(setting: str, names: list[str]) -> None:
    # Late, so that most errors need not wait for pandas.
    from analysis.runs.run_files import is_plain_name
    from analysis.runs.study import RESERVED_NAMES

    noun, ours = noun_for(setting), _OUR_LOSSES if setting == "losses" else RESERVED_NAMES
    folded = [name.casefold() for name in names]
    for name in names:
        if not is_plain_name(name):
            raise InputError(f"A {noun} has the __name__ {name!r}. Use letters, digits and underscores.")
        if name.casefold() in ours:
            raise InputError(f"The {noun} {name} has the name of one of Glossogeny's own figures. Rename it.")
        if folded.count(name.casefold()) > 1:
            raise InputError(
                f"Two {setting} are called {name}, and each is recorded under its name. "
                "Define each with a def of its own, or set its __name__."
            )


def _share_arguments(setting: str, functions: list[Callable[..., Any]], given: Values) -> list[Values]:
    """Each function's arguments. In a list, NAME.argument or a table under NAME is for that one alone."""
    addressed: dict[str, Values] = {name_of(each): {} for each in functions if setting in LISTS}
    shared = {}
    for key, value in given.items():
        name, dot, argument = key.partition(".")
        if name in addressed and (dot or isinstance(value, dict)):
            own = {argument: value} if dot else value
            for twice in own.keys() & addressed[name].keys():
                raise InputError(f"{flag(f'{setting}_args')} gives {name}.{twice} twice. Remove one.")
            addressed[name] |= own
        else:
            shared[key] = value
    found, unused = [], dict(shared)
    for function in functions:
        own = addressed.get(name_of(function), {})
        for key in own:
            if not _takes(setting, function, key):
                raise _not_taken(setting, key, [function])
        taken = {key: shared[key] for key in shared if key not in own and _takes(setting, function, key)}
        unused = {key: value for key, value in unused.items() if key not in taken}
        found.append(taken | own)
    for key in unused:
        raise _not_taken(setting, key, functions)
    return found


def parameters_of(setting: str, function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The parameters of a part that its arguments can set: those after what Glossogeny calls it with."""
    every = list(signature_of(function).parameters.values())
    positional = [each for each in every if each.kind <= each.POSITIONAL_OR_KEYWORD]
    inputs = {each.name for each in positional[: len(FUNCTIONS[setting][1])]}
    inputs |= {"step"} if setting == "channel" else set()
    return {each.name: each for each in every if each.name not in inputs and each.kind != each.VAR_POSITIONAL}


def _takes(setting: str, function: Callable[..., Any], key: str) -> bool:
    parameters = parameters_of(setting, function)
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    return key in parameters or (takes_any and key.isidentifier())


def _not_taken(setting: str, key: str, functions: list[Callable[..., Any]]) -> InputError:
    offers = [
        f"{name_of(each)} takes {', '.join(parameters_of(setting, each)) or 'none'}" for each in functions
    ]
    why = "; ".join(offers)
    return InputError(f"Nothing uses the argument {key!r} of {flag(f'{setting}_args')}: {why}. Leave it out.")


def _check_call(setting: str, function: Callable[..., Any], arguments: Values) -> None:
    (noun, inputs), name, signature = FUNCTIONS[setting], name_of(function), signature_of(function)
    if isinstance(function, type):
        raise InputError(f"The {noun} {name} is a class. Give a function, or an instance that can be called.")
    try:
        signature.bind_partial(*inputs, **arguments)
    except TypeError:
        raise InputError(
            f"The {noun} {name} has the parameters ({', '.join(signature.parameters)}), but is called with "
            f"({', '.join(inputs)}). Define it as {name}({', '.join(inputs)}), with any arguments after that."
        ) from None
    for key, each in parameters_of(setting, function).items():
        if each.default is each.empty and each.kind != each.VAR_KEYWORD and key not in arguments:
            raise InputError(
                f"The {noun} {name} is called with ({', '.join(inputs)}), and has no value for its parameter "
                f"{key}. Give {flag(f'{setting}_args')} {key}=VALUE, or give the parameter a default."
            )


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:  # a compiled function may not state one
        return inspect.signature(lambda *inputs, **arguments: None)
