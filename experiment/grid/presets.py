"""Defaults that depend on the task or the algorithm, and the named presets."""

from experiment.core.settings import Values

_STARTER: Values = {
    "worlds": 16,
    "rollout_steps": 128,
    "learning_rate": 1e-3,
    "rate_schedule": "constant",
    "optimiser_epsilon": 1e-8,
    "epochs": 4,
    "minibatches": 8,
    "discount": 0.99,
    "gae_lambda": 0.95,
    "entropy": 0.01,
    "clip_value": True,
    "normalise_advantages": False,
    "network": "small",
}
_LTL2ACTION: Values = {
    **_STARTER,
    "frames": 20_000_000,
    "discount": 0.94,
    "learning_rate": 3e-4,
    "heads": "deep",
}

PRESETS: dict[str, Values] = {
    "smoke": {"frames": 256, "worlds": 4, "rollout_steps": 32, "minibatches": 2, "evaluation_episodes": 8},
    # Willems, rl-starter-files.
    "published": {**_STARTER, "frames": 10_000_000},
    # Goyal et al., Recurrent Independent Mechanisms.
    "published-rim": {
        **_STARTER,
        "frames": 300_000,
        "memory": "rim",
        "recurrence": 32,
        "learning_rate": 1e-4,
    },
    # Hui et al., BabyAI 1.1.
    "published-babyai": {
        **_STARTER,
        "frames": 100_000_000,
        "network": "film",
        "text": True,
        "memory": "lstm",
        "worlds": 64,
        "rollout_steps": 40,
        "minibatches": 2,
        "recurrence": 20,
        "learning_rate": 1e-4,
        "optimiser_epsilon": 1e-5,
        "gae_lambda": 0.99,
        "reward_scale": 20.0,
    },
    # Vaezipoor et al., LTL2Action: the letter world, and pretraining.
    "published-ltl": _LTL2ACTION,
    "published-bootcamp": {
        **_LTL2ACTION,
        "frames": 10_000_000,
        "rollout_steps": 512,
        "discount": 0.9,
        "learning_rate": 1e-3,
        "clip": 0.1,
        "gae_lambda": 0.5,
        "epochs": 2,
        "heads": "linear",
    },
}
# Those programs also differ from ours in these ways.
_ORIGINAL: Values = {"plain_network": True, "bootstrap_time_limits": False}
PRESETS["original"] = PRESETS["published"] | _ORIGINAL
PRESETS["original-rim"] = PRESETS["published-rim"] | _ORIGINAL | {"rim_keeps_cell": False}

# With one step on each rollout the probability ratio is 1, and PPO's gradient is A2C's.
A2C: Values = {
    "rollout_steps": 8,
    "epochs": 1,
    "minibatches": 1,
    "optimiser": "rmsprop",
    "rate_schedule": "constant",
    "optimiser_epsilon": 1e-8,
    "learning_rate": 1e-3,
    "clip_value": False,
    "normalise_advantages": False,
}
MEMORY: Values = {"recurrence": 16, "worlds": 64, "rollout_steps": 32}
TEXT: Values = {"network": "narrow"}

BY_TASK: dict[str, Values] = {
    r"DoorKey-5x5|Empty-(Random-)?[56]x": {"frames": 98_304},
    r"GoToDoor-5x5": {"frames": 150_000},
    r"Memory|RedBlueDoors": {"memory": "lstm"},
    r"Memory": {"network": "narrow", "learning_rate": 3e-3, "discount": 0.95, "entropy": 0.02},
    r"MemoryCueS7": {"frames": 200_000},
    r"GoToObjCustom": {"goals": True, "frames": 100_000},
    r"^Letter-": {
        "frames": 1_200_000,
        "network": "narrow",
        "worlds": 128,
        "rollout_steps": 16,
        "epochs": 3,
        "minibatches": 4,
        "learning_rate": 3e-3,
        "discount": 0.94,
        "gae_lambda": 0.8,
    },
    r"^LTL-TwoRooms": {"frames": 1_000_000, "discount": 0.96, "heads": "deep"},
    r"^LTL-Bootcamp": {"frames": 200_000, "discount": 0.9, "gae_lambda": 0.5, "heads": "linear"},
}
