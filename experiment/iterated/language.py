"""The speaker, the listener and the encoder that settings name."""

import reprlib
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from torch import nn

from analysis.core.errors import InputError
from experiment.core.importing import call_with, import_callable
from experiment.core.settings import Values
from experiment.iterated.settings import PARTS, LearnerSettings, Settings
from learners.core.randomness import seeded
from learners.language import sequences, whole_words
from learners.language.encoders import FEATURES, Album, ConvEncoder, Encoder, fault_of_encoder
from learners.language.parts import ModuleListener, ModuleSpeaker, Sizes, fault_of
from learners.language.transformer import HEADS

_MOST = {"width": 8192, "layers": 64, "heads": 64}
_ARGUMENTS = {
    "additive": (),
    "mlp": ("width",),
    "conv": ("width",),
    "gru": ("width", "layers"),
    "lstm": ("width", "layers"),
    "transformer": ("width", "layers", "heads"),
}
_CLASSES: dict[str, dict[str, Any]] = {
    "speaker": {
        "additive": whole_words.AdditiveSpeaker,
        "mlp": whole_words.MLPSpeaker,
        "sequence": sequences.SequenceSpeaker,
    },
    "listener": {
        "additive": whole_words.AdditiveListener,
        "mlp": whole_words.MLPListener,
        "sequence": sequences.SequenceListener,
    },
}


def part_maker(role: str, settings: LearnerSettings) -> Callable[[Sizes], Any]:
    """Makes a new speaker or listener, as `role` says, of the sizes that it is given."""
    name = getattr(settings, role) or settings.learner
    arguments = settings.learner_args | getattr(settings, f"{role}_args")
    if name not in PARTS:
        return _users_maker(role, name, arguments)
    arguments = _checked(role, name, arguments, settings.width)
    if name in _CLASSES[role]:
        return partial(_CLASSES[role][name], **arguments)
    return partial(_CLASSES[role]["sequence"], cell=name, **arguments)


def encoder_maker(settings: Settings, referents: Any) -> Callable[[], Encoder]:
    """Makes a new encoder of the images that are the `referents`."""
    name, arguments = str(settings.encoder), settings.pixels.encoder_args
    album = Album(referents.pictures, settings.pixels.augment)
    if settings.context.views == "augmented" and not settings.pixels.augment:
        raise InputError("Without any --augment, augmented views would be the same. Name a change or more.")
    kind = ConvEncoder if name == "conv" else import_callable(name, "encoder")
    if name == "conv":
        _check_arguments("encoder", name, arguments)
    make = partial(call_with, kind, f"The encoder {name}", album.side, FEATURES, **arguments)
    with seeded(0):
        if not isinstance(example := make(), nn.Module):
            raise InputError(f"The encoder {name} is a {type(example).__name__}. Make it a torch.nn.Module.")
        if fault := fault_of_encoder(example, album.side):
            raise InputError(f"The encoder {name} {fault}.")
    return lambda: Encoder(make(), album)


def _check_arguments(role: str, name: str, arguments: Values) -> None:
    for key, value in arguments.items():
        if key not in _ARGUMENTS[name]:
            taken = ", ".join(_ARGUMENTS[name]) or "none"
            raise InputError(f"The {name} {role} has no argument {key!r}. It takes: {taken}.")
        if type(value) is not int or not 1 <= value <= _MOST[key]:
            raise InputError(
                f"The {role}'s {key} is {reprlib.repr(value)}. Give a whole number from 1 to {_MOST[key]}."
            )


def _checked(role: str, name: str, arguments: Values, width: int) -> Values:
    _check_arguments(role, name, arguments)
    arguments = {"width": width} | arguments if _ARGUMENTS[name] else {}
    if name == "transformer" and arguments["width"] % arguments.get("heads", HEADS):
        raise InputError(
            f"The {role}'s heads do not divide its width of {arguments['width']}. Change one of them."
        )
    return arguments


def _users_maker(role: str, name: str, arguments: Values) -> Callable[[Sizes], nn.Module]:
    if ":" not in name:
        raise InputError(f"There is no {role} {name!r}. Choose {', '.join(PARTS)}, or module:Class.")
    kind, wrap = import_callable(name, role), ModuleSpeaker if role == "speaker" else ModuleListener

    def make(sizes: Sizes) -> nn.Module:
        return call_with(
            kind, f"The {role} {name}", sizes.features, sizes.vocabulary, sizes.length, **arguments
        )

    @cache
    def check(sizes: Sizes) -> None:
        with seeded(0):
            if not isinstance(example := make(sizes), nn.Module):
                raise InputError(
                    f"The {role} {name} is a {type(example).__name__}. Make it a torch.nn.Module."
                )
            if fault := fault_of(example, sizes, role == "speaker"):
                raise InputError(f"The {role} {name} {fault}.")

    def make_checked(sizes: Sizes) -> nn.Module:
        check(sizes)
        return wrap(make(sizes))

    return make_checked
