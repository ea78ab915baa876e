"""Defaults that depend on the model, and the named presets."""

from experiment.core.settings import Values

_FROM_NOTHING: Values = {"weights": "random", "lora_rank": 0, "cloning_frames": 0, "pass_size": 0}
BY_MODEL: dict[str, Values] = {
    "tiny": {
        **_FROM_NOTHING,
        "frames": 30_000,
        "head_width": 64,
        "worlds": 32,
        "rollout_steps": 16,
        "epochs": 2,
        "learning_rate": 2e-3,
        "discount": 0.8,
        "gae_lambda": 0.7,
        "entropy": 0.05,
    },
    "drrn": {
        **_FROM_NOTHING,
        "frames": 50_000,
        "head_width": 64,
        "worlds": 32,
        "rollout_steps": 4,
        "minibatches": 6,
        "learning_rate": 6e-3,
        "discount": 0.6,
        "max_grad_norm": 5.0,
    },
}
# For a pretrained model with LoRA that clones nothing. At first its prompts' states are nearly alike, so
# without a strong entropy bonus it learns to go forward everywhere before it learns to read.
FROM_REWARD_ALONE: Values = {
    "frames": 12_288,
    "evaluate_every": 32,
    "learning_rate": 3e-4,
    "entropy": 0.15,
    "gae_lambda": 0.9,
}

# Carta et al., Grounding Large Language Models in Interactive Environments (GLAM).
_GLAM: Values = {
    "env": "BabyAI-MixedTrainLocal-v0",
    "frames": 1_500_000,
    "actions": ["canonical"],
    "history": 3,
    "max_length": 1024,
    "worlds": 32,
    "rate_schedule": "constant",
    "reward_scale": 20.0,
    "cloning_frames": 0,
}
_GFLAN: Values = {
    **_GLAM,
    "model": "google/flan-t5-large",
    "lora_rank": 0,
    "head_width": 1024,
    "pass_size": 3,
    "evaluate_every": 0,  # each round stores 9 GB
    "checkpoint_seconds": 3600,
    "rollout_steps": 40,
    "epochs": 4,
    "minibatches": 20,
    "learning_rate": 1e-6,
    "discount": 0.99,
    "gae_lambda": 0.99,
    "clip_value": True,
    "normalise_advantages": False,
}
PRESETS: dict[str, Values] = {
    "smoke": {
        "model": "tiny",
        "frames": 64,
        "cloning_frames": 32,
        "worlds": 4,
        "rollout_steps": 8,
        "minibatches": 2,
        "evaluation_episodes": 4,
    },
    "published": _GFLAN,
    "original": {**_GFLAN, "action_score": "logits", "bootstrap_time_limits": False},
    "published-cloning": {
        **_GFLAN,
        "env": "BabyAI-GoToLocal-v0",
        "frames": 0,
        "cloning_frames": 400_000,
        "cloning_rate": 5e-4,
        "cloning_rounds": 10,
        "reward_scale": 1.0,
    },
    "published-drrn": {
        **_GLAM,
        "model": "drrn",
        "head_width": 128,
        "minibatches": 1,
        "learning_rate": 1e-4,
        "discount": 0.9,
        "replay_size": 5_000_000,
        "temperature": 1.0,
    },
}
