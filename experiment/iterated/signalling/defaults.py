"""The budgets and settings that suit each feedback and each speaker in a signalling game."""

from experiment.core.settings import Values
from experiment.iterated.settings import Settings
from scenarios.signalling.game import Game

_WHOLE_WORDS = {"additive", "mlp"}
_COMMON: Values = {
    "width": 64,
    "worlds": 512,
    "repeats": 8,
    "epochs": 1,
    "first_updates": 1500,
    "later_updates": 500,
    "language_imitation": 25,
    "imitation_smoothing": 0.1,
    "imitation_rate": 0.01,
    "self_play": 1.0,
    "symbol_entropy": 0.1,
    "log_every": 10,
}
_FEEDBACK: dict[str, Values] = {
    "reward": {},
    "target": {"symbol_entropy": 0.15},
    "gumbel": {"worlds": 256, "repeats": 1, "symbol_entropy": 0.0},
}
_SEQUENCES: Values = {"learning_rate": 5e-3, "max_grad_norm": 1.0}


def signalling_defaults(settings: Settings, game: Game) -> Values:
    """`settings` have their feedback and their parts resolved."""
    network = settings.network
    found = _COMMON | _FEEDBACK[network.feedback]
    return found | (_SEQUENCES if {network.speaker, network.listener} - _WHOLE_WORDS else {})
