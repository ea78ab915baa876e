"""Telling from an error of transformers which library a model needs, and how to get it."""

import re
from importlib import metadata

from analysis.core.errors import InputError

# transformers raises several kinds of error for this, and names the library only in their messages.
_LACKING = re.compile(
    r"requires the ([\w-]+) library|Missing optional dependencies: ([\w-]+)|You need to install ([\w-]+)"
)
_PACKAGES = {"cv2": "opencv-python", "opencv": "opencv-python", "pil": "pillow", "pyav": "av"}


def missing_library(error: BaseException) -> str | None:
    """The package that `error`, or an error that led to it, says is lacking."""
    if found := _LACKING.search(str(error)):
        name = next(filter(None, found.groups())).lower()
    elif isinstance(error, ModuleNotFoundError) and error.name:
        name = error.name.partition(".")[0].lower()
    else:
        earlier = error.__cause__ or error.__context__
        return missing_library(earlier) if earlier else None
    return _PACKAGES.get(name, name)


def check_for_missing_library(error: BaseException, model: str) -> None:
    """Refuse the `model`, with the package that it needs, if that is the cause of the `error`."""
    if package := missing_library(error):
        raise InputError(f"The model {model!r} needs {package}, {how_to_get(package)}") from error


def is_installed(package: str) -> bool:
    """Whether pip knows the package, even if it cannot be imported."""
    return any(True for _ in metadata.distributions(name=package))


def how_to_get(package: str) -> str:
    """The end of a sentence that has just named the package."""
    if is_installed(package):
        return (
            "which is installed but cannot be imported. It may have been built for another torch. "
            f"Install a version of {package} that matches, or choose another model."
        )
    # A tokenizer's file is tried with sentencepiece first, but only the second failure is raised.
    if package == "tiktoken" and not is_installed("sentencepiece"):
        return "or else sentencepiece, and neither is installed. Run: pip install sentencepiece tiktoken"
    return f"which is not installed. Run: pip install {package}"
