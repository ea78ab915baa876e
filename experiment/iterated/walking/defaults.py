"""The budgets and settings that suit each learner in a walking game."""

from experiment.core.settings import Values
from experiment.iterated.presets import general_defaults
from experiment.iterated.settings import Settings
from scenarios.referential import Game

_WHOLE_WORDS = {"additive", "mlp"}
# Parts that go symbol by symbol, a user's own included, are deeper and need smaller steps.
_SEQUENCES: Values = {
    "worlds": 128,
    "first_updates": 300,
    "later_updates": 200,
    "learning_rate": 5e-3,
    "max_grad_norm": 1.0,
    "symbol_entropy": 0.05,
    # After a harder lesson, a pupil is too sure of its teacher's homonyms to part them.
    "language_imitation": 20,
    "imitation_rate": 3e-3,
    "ramp_again": True,
}
_TRANSFORMER: Values = {"learning_rate": 3e-3, "first_updates": 600}  # with half, two kinds can keep one word
# At a constant rate, a language that was found from reward can be lost again late in a generation.
_SETTLING: Values = {"rate_schedule": "linear"}
# A listener is slow to learn a long word while each of its symbols is still kept random.
_LONG_WORD = 25
_LONG_WORDS: Values = {"worlds": 128, "first_updates": 400, "symbol_entropy": 0.03}
_CREDITED_APART: Values = {"credit_apart": True, "symbol_entropy": 0.02}
_ENTITIES: Values = _SETTLING | {
    "symbol_entropy": 0.05,  # with less, two kinds can stay on one word
    "prediction": False,
    "width": 32,
    "layers": 1,
    "input_gain": 4.0,
    "worlds": 128,
    "first_updates": 2000,  # time for words that rest on chance to become fixed
    "later_updates": 300,
    "learning_rate": 5e-3,
    "epochs": 2,
    "minibatches": 1,
    "reward_scale": 1.0,
    "value_weight": 0.1,
}


def walking_defaults(settings: Settings, game: Game, size: Values) -> Values:
    """`settings` have their feedback, their parts and `entities` resolved."""
    network, is_format_1 = settings.network, settings.lineage.defaults == 1
    if general := general_defaults(settings):
        if network.learner != "recurrent" or is_format_1:
            return general
        return general | _CREDITED_APART | (_ENTITIES if settings.recurrent.entities else {})
    if (parts := {network.speaker, network.listener}) - {None, *_WHOLE_WORDS}:
        return _SEQUENCES | _SETTLING | (_TRANSFORMER if "transformer" in parts else {})
    # Several voices at once take longer to tell apart, the more so if each is a noisy vector.
    if network.feedback == "target" or is_format_1:
        crowded = 200 if game.continuous_actions else 120
        return {"first_updates": crowded if size["seats"] > 2 else 80, "later_updates": 30}
    if size["speech_steps"] > _LONG_WORD:
        return _LONG_WORDS | _SETTLING
    return {"first_updates": 300} | _SETTLING if size["seats"] > 2 else {}
