"""Defaults that depend on the world, and the named presets."""

from experiment.core.settings import Values

# The first pattern fits every world.
BY_TASK: dict[str, Values] = {
    "": {"memory": "lstm", "dialogue": "current"},
    r"Asocial|-[NEA]+LangColor": {"memory": "none", "dialogue": "history"},
    r"-[NEA]+Pointing": {"memory": "none", "dialogue": "none", "discount": 0.98, "entropy": 0.02},
    r"-NPointingBoxes": {"frames": 600_000},
    r"AsocialBox": {"frames": 200_000},
    r"-[NA]LangColorBoxes": {"frames": 400_000},
    r"-NLangFeedbackBoxes": {"frames": 300_000},
    r"-AE?Lang": {"bonuses": ["lang"]},
}
MEMORY: Values = {"recurrence": 8, "rollout_steps": 16}

# Kovač et al., The SocialAI School. Their batches of 256, 640 or 1,280 frames are given here as counts.
_SCRIPT: Values = {
    "frames": 10_000_000,
    "network": "film",
    "image_input": "original",
    "text_width": 128,
    "dialogue": "history",
    "memory": "lstm",
    "quitting_bias": 0.0,
    "end_when_lost": False,
    "bonuses": [],
    "rnd_standardised": False,
    "worlds": 16,
    "rollout_steps": 40,
    "minibatches": 1,
    "epochs": 4,
    "learning_rate": 1e-4,
    "rate_schedule": "constant",
    "optimiser_epsilon": 1e-8,
    "discount": 0.99,
    "gae_lambda": 0.99,
    "clip_value": True,
    "normalise_advantages": False,
}
_CUSTOM: Values = {**_SCRIPT, "optimiser_epsilon": 1e-5}
_CURIOUS: Values = {**_SCRIPT, "memory": "none", "clip_rewards": True}
_REFERENCE: Values = {
    **_CUSTOM,
    "network": "strided",
    "heads": "linear",
    "memory_width": 256,
    "dialogue": "none",
    "speech": "never",
    "rollout_steps": 128,
    "recurrence": 64,
    "minibatches": 2,
    "clip_rewards": True,
}
PRESETS: dict[str, Values] = {
    "smoke": {"frames": 256, "worlds": 4, "minibatches": 2, "evaluation_episodes": 4, "test_episodes": 2},
    "published": {
        **_CUSTOM,
        "image_input": "bow",
        "text_encoder": "attgru",
        "memory_width": 2048,
        "worlds": 64,
        "recurrence": 5,
        "minibatches": 4,
        "entropy": 1e-5,
        "clip_rewards": True,
        "curriculum_threshold": 0.9,
    },
    "custom-ppo": {**_CUSTOM, "recurrence": 20},
    "custom-ppo-2": {**_CUSTOM, "recurrence": 10},
    "custom-ppo-3": {**_CUSTOM, "memory": "none"},
    "custom-ppo-rnd": {**_CURIOUS, "bonuses": ["rnd"]},
    "custom-ppo-ride": {**_CURIOUS, "bonuses": ["ride"]},
    "custom-ppo-rnd-reference": {**_REFERENCE, "bonuses": ["rnd"], "entropy": 1e-4},
    "custom-ppo-ride-reference": {**_REFERENCE, "bonuses": ["ride"], "entropy": 5e-4},
    "ppo-hp-tuning": {**_SCRIPT, "recurrence": 5},
}
PRESETS["original"] = {
    **PRESETS["published"],
    "bonuses_by_episode": True,
    "plain_network": True,
    "bootstrap_time_limits": False,
}
