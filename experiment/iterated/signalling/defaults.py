"""The budgets and settings that suit each feedback and each speaker in a signalling game."""

from experiment.core.settings import Values
from experiment.iterated.settings import Settings
from scenarios.batched.game import BatchedGame

_COMMON: Values = {
    "width": 64,
    "symbol_entropy": 0.25,  # few kinds soon settle on words, shared ones too
    "worlds": 512,
    "repeats": 8,
    "epochs": 1,
    "first_updates": 1500,
    "later_updates": 500,
    "language_imitation": 25,
    "imitation_smoothing": 0.1,
    "imitation_rate": 0.01,
    "self_play": 1.0,
    "log_every": 10,
}
# A gradient needs no baseline, and so no repeats.
_GUMBEL: Values = {"worlds": 256, "repeats": 1, "symbol_entropy": 0.0}
# Many inputs make large steps, and there are many referents to tell apart.
_VECTORS: Values = {
    "width": 128,
    "repeats": 4,
    "first_updates": 3000,
    "later_updates": 1500,
    "language_imitation": 100,
    "learning_rate": 2e-3,
    "imitation_rate": 3e-3,
    "rate_schedule": "linear",
}
_MANY_KINDS: Values = {
    "width": 256,
    "repeats": 4,
    "first_updates": 3000,
    "later_updates": 1500,
    "learning_rate": 3e-3,
    "imitation_rate": 3e-3,
}
# Many agents take longer to agree, and cannot while they explore as much as one does.
_POPULATION: Values = {"first_updates": 3000, "symbol_entropy": 0.2}
_TRANSFORMER: Values = {"learning_rate": 3e-3, "imitation_rate": 3e-3, "max_grad_norm": 1.0}
_FEW_KINDS = 100


def signalling_defaults(settings: Settings, game: BatchedGame, size: Values) -> Values:
    """`settings` have their feedback and their parts resolved."""
    network = settings.network
    parts = {network.speaker, network.listener}
    return (
        _COMMON
        | (_POPULATION if size["members"] > 1 else {})
        | (_of_many_kinds(game, parts, size["attribute_count"]) if size["kinds"] > _FEW_KINDS else {})
        | (_VECTORS if game.has_vectors else {})
        | (_TRANSFORMER if "transformer" in parts else {})
        | (_GUMBEL if network.feedback == "gumbel" else {})
    )


def _of_many_kinds(game: BatchedGame, parts: set[str | None], attributes: int) -> Values:
    if game.has_vectors:
        return {"symbol_entropy": 0.15}
    # The more attributes there are, the less of the reward each symbol earns.
    found = _MANY_KINDS | {"symbol_entropy": min(0.15, round(0.36 / attributes, 3))}
    return found if parts <= {"additive", "mlp"} else found | {"width": 64, "learning_rate": 5e-3}
