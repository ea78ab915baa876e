"""Defaults that depend on the scenario or the learner, and the named presets."""

from experiment.core.settings import Values
from experiment.iterated.settings import Settings

PRESETS: dict[str, Values] = {
    "smoke": {
        "generations": 2,
        "first_updates": 4,
        "later_updates": 2,
        "language_imitation": 4,
        "moving_imitation": 4,
        "worlds": 16,
        "evaluation_episodes": 100,
    },
    # Bramhecha, "The Need to Communicate": 2.5 million episodes in each generation.
    "published": {
        "learner": "recurrent",
        "entities": False,
        "credit_apart": False,
        "integration": "velocity-first",
        "worlds": 512,
        "first_updates": 4883,
        "later_updates": 4883,
        "evaluate_every": 244,
        "language_imitation": 0,
        "moving_imitation": 0,
        "self_play": 0.0,
        "teacher_rate": 0.0,
        "width": 256,
        "memory_layers": 2,
        "layers": 4,
        "action_noise": 0.1,
        "learning_rate": 7e-4,
        "epochs": 10,
        "minibatches": 1,
        "discount": 0.99,
        "gae_lambda": 0.95,
        "clip": 0.2,
        "clip_value": True,
        "entropy": 0.01,
        "value_weight": 0.25,  # its 0.5 weighs half the squared error
        "reward_scale": 1.0,
        "max_grad_norm": 10.0,
    },
}
PRESETS["original"] = {**PRESETS["published"], "cover_values": False}

# For a network that knows nothing of the game.
_GENERAL: Values = {
    "width": 64,
    "worlds": 64,
    "first_updates": 400,
    "later_updates": 200,
    "language_imitation": 150,
    "moving_imitation": 150,
    "imitation_rate": 3e-3,
    "learning_rate": 3e-3,
    "epochs": 4,
    "minibatches": 2,
    "value_weight": 0.5,
    "reward_scale": 0.1,
    "max_grad_norm": 1.0,
}
_SHORT = 8  # steps in an episode
# Episodes are cheap, and what pays is the last step.
_SHORT_TALK: Values = {
    "worlds": 128,
    "first_updates": 300,
    "later_updates": 250,
    "epochs": 2,
    "minibatches": 1,
    "discount": 1.0,
    "reward_scale": 1.0,
}
_SHORT_RECURRENT: Values = {
    "signalling_bias": 6.0,
    "answer_pull": 0.15,
    "symbol_entropy": 0.0,
    "input_gain": 6.0,
}
# Over many steps, the bias would fill each with symbols of its own, which a listener is slow to learn.
_LONG_RECURRENT: Values = {"symbol_entropy": 0.02, "input_gain": 3.0}


def outside_smoke(talks: bool) -> Values:
    """More for the smoke preset, since an outside game may be slow. One that talks must reach its end."""
    return {"evaluation_episodes": 10, "measure_episodes": 4} | ({} if talks else {"max_steps": 50})


def general_defaults(settings: Settings, length: float | None = None) -> Values:
    """Empty unless the learner is a general one. `length` is that of an episode, in a game that talks."""
    learner = settings.network.learner
    if learner != "recurrent" and not (":" in learner and settings.lineage.defaults > 1):
        return {}
    if length is None:
        return _GENERAL
    talk, own = (_SHORT_TALK, _SHORT_RECURRENT) if length <= _SHORT else ({}, _LONG_RECURRENT)
    return (
        _GENERAL
        | talk
        | ({"credit_apart": True, "prediction": False, **own} if learner == "recurrent" else {})
    )


def population_defaults(settings: Settings) -> Values:
    """`settings` have the defaults of a lineage."""
    if (size := settings.members.population) == 1:
        return {}
    # Without any self-play, an agent may speak one language and understand another, and so teach neither.
    return {"worlds": min(settings.world.worlds * size // 2, 1_000_000), "self_play": 0.5}
