"""The interactions that EGG saves, read without EGG. Only tensors and plain values are unpickled."""

import pickle
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.tables.table import Table

_END = 0
HAS_ENDS = "Every message closes with 0, which was taken for the end symbol."
HAS_NO_ENDS = "Messages were scored whole, with 0 as an ordinary symbol."


class _Interaction:
    """Stands in for EGG's class, and holds its fields."""


def read_dump(path: Path, message: str, keep_after_end: bool, notes: list[str]) -> Table:
    """A row for each episode, with its symbols in the column `message`."""
    fields = _load(path)
    if fields.get("message") is None:
        raise InputError(
            "The dump holds no messages. Save them, with store_message in EGG's LoggingStrategy."
        )
    messages = _messages(fields["message"], keep_after_end, notes)
    inputs, labels = (_per_episode(fields.get(name), len(messages)) for name in ("sender_input", "labels"))
    columns = _named("a", _attributes(inputs, notes))
    extras = _named("label", labels if labels.shape[1] <= limits.COLUMNS else labels[:, :0])
    if not columns and not extras:
        raise InputError(
            f"The dump has no sender_input or labels of at most {limits.COLUMNS} values. Save one."
        )
    if not columns:
        columns, extras = extras, {}
        notes.append("The meanings are the dump's labels, since its sender_input is missing or too wide.")
    if epoch := re.fullmatch(r"epoch_([0-9]+)", path.resolve().parent.name):
        extras["epoch"] = [epoch[1]] * len(messages)
    places = [f"Episode {number + 1}" for number in range(len(messages))]
    return Table(places, {**columns, **extras, message: messages}, set(extras), from_dump=True)


def _load(path: Path) -> dict[str, Any]:
    import torch

    limits.check_size(path, path.stat().st_size, limits.RUN_FILE_BYTES)
    stand_in: Any = (_Interaction, "egg.core.interaction.Interaction")
    try:
        with torch.serialization.safe_globals([stand_in]), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the pickle's protocol
            loaded = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(
            "It holds more than tensors, and loading that could run code. Give a dump of EGG's Interaction "
            "that has only tensors in its aux and aux_input."
        ) from None
    except Exception as error:  # it raises whatever its parsers do
        raise InputError(f"It is a damaged dump ({str(error)[:80]!r}). Copy or save it again.") from None
    if not isinstance(loaded, _Interaction):
        raise InputError("It is a torch file, but no Interaction. Give one such as epoch_1/interaction_gpu0.")
    tensors = {name: each for name, each in vars(loaded).items() if isinstance(each, torch.Tensor)}
    return {name: each.detach().to_dense().double().numpy() for name, each in tensors.items()}


def _messages(said: np.ndarray, keep_after_end: bool, notes: list[str]) -> list[tuple[str, ...]]:
    """`said` are symbols [episodes, steps] or weights [episodes, steps, symbols], perhaps without steps."""
    if not said.ndim or not 0 < len(said) <= limits.TABLE_LINES or not said.size:
        raise InputError(f"The dump must have from 1 to {limits.TABLE_LINES:,} episodes. Score another.")
    are_weights = (
        said.ndim > 1 and said.shape[-1] > 1 and said.min() >= 0 and np.allclose(said.sum(-1), 1, 0.02)
    )
    if are_weights:
        said = said.argmax(-1)
    if said.ndim > 2 or not np.isfinite(said).all() or (said != said.round()).any():
        raise InputError("The dump's messages are neither symbols nor one-hots. Make them discrete first.")
    rows = said.astype(int).reshape(len(said), -1).tolist()
    # EGG closes every message of variable length with an end symbol.
    has_ends = not keep_after_end and len(rows[0]) > 1 and all(row[-1] == _END for row in rows)
    notes.append(HAS_ENDS if has_ends else HAS_NO_ENDS)
    if has_ends:
        if any(any(row[row.index(_END) :]) for row in rows):
            notes.append(
                "Messages were cut at their first 0, where a receiver stops listening. EGG's own metrics "
                "also score what follows: for its figures, pass --keep-after-end."
            )
        rows = [row[: row.index(_END)] for row in rows]
    return [tuple(map(str, row)) for row in rows]


def _per_episode(values: np.ndarray | None, episodes: int) -> np.ndarray:
    if values is None or values.shape[:1] != (episodes,):
        return np.zeros((episodes, 0))
    return values.reshape(episodes, -1)


def _attributes(inputs: np.ndarray, notes: list[str]) -> np.ndarray:
    """[episodes, attributes]. EGG does not store where one attribute's one-hot ends and the next begins."""
    if (blocks := _one_hot_blocks(inputs)) is not None:
        notes.append(f"The sender's input was read as one-hots of {len(blocks)} attribute(s).")
        widths = np.array([block.shape[1] for block in blocks])
        # Where unequal blocks part is a guess, so a value goes by its column, as in every other dump.
        starts = (widths.cumsum() - widths) * bool(np.ptp(widths))
        return np.stack([block.argmax(1) for block in blocks], 1) + starts
    if inputs.shape[1] > limits.COLUMNS:
        return inputs[:, :0]
    if (inputs != inputs.round()).any():
        notes.append(
            "The sender's input has fractions. Pass --meaning-distance cosine, or --attributes label."
        )
    return inputs


def _one_hot_blocks(inputs: np.ndarray) -> list[np.ndarray] | None:
    totals = inputs.cumsum(1)
    if not inputs.size or not np.isin(inputs, (0, 1)).all() or np.ptp(totals[:, -1]) or not totals[0, -1]:
        return None
    # A block ends at the first place where every row has had one more 1.
    ends = [int((totals == count).all(0).argmax()) + 1 for count in range(1, int(totals[0, -1]))]
    if len(ends) >= limits.COLUMNS:
        return None
    splits = np.array_split(inputs, len(ends) + 1, axis=1), np.split(inputs, ends, axis=1)
    return next((blocks for blocks in splits if all((each.sum(1) == 1).all() for each in blocks)), None)


def _named(stem: str, values: np.ndarray) -> dict[str, list[str]]:
    is_lone = stem == "label" and values.shape[1] == 1
    return {
        stem if is_lone else f"{stem}{number}": [f"{value:.9g}" for value in column]
        for number, column in enumerate(values.T.tolist(), 1)
    }
