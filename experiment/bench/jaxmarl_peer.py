"""IPPO on JaxMARL's simple_reference, compiled whole as its baselines are, which its package lacks."""

import os
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import psutil

from experiment.bench.isolation import in_fresh_process

_WORLDS = (32, 128, 512)  # its rate is nearly flat over these
_STEPS, _FRAMES = 25, 200_000  # of a rollout, and of all that are timed. A frame is one step of one world.
_DISCOUNT, _GAE_LAMBDA, _CLIP = 0.9, 0.9, 0.2


@cache
def best_worlds(epochs: int, widths: tuple[int, ...]) -> int:
    return max(_WORLDS, key=lambda worlds: training_rate(worlds, epochs, widths, _FRAMES // 2)["rate"])


def training_rate(worlds: int, epochs: int, widths: Sequence[int], frames: int = _FRAMES) -> dict[str, Any]:
    """Its `rate` in world steps per second of CPU time, after compiling, its `weights`, and its `rewards`.

    An update is 25 steps in each world, then `epochs` gradient steps on all of them. The actor and the
    critic each have hidden layers of these `widths`. `rewards` are the means of the first and last updates.
    """
    return in_fresh_process(_rate, worlds, epochs, widths, frames)


def _rate(worlds: int, epochs: int, widths: Sequence[int], frames: int) -> dict[str, Any]:
    # XLA starts a thread for each core that it may use. Where it cannot be confined, all their time counts.
    if hasattr(process := psutil.Process(), "cpu_affinity"):
        process.cpu_affinity([process.cpu_num()])
    os.environ["JAX_PLATFORMS"] = "cpu"
    import jax

    updates, (start, update) = -(-frames // (worlds * _STEPS)), _ippo(worlds, epochs, widths)
    keys = jax.random.split(jax.random.key(0), updates)
    train = jax.jit(lambda state: jax.lax.scan(update, state, keys)[1]).lower(start).compile()
    train(start).block_until_ready()
    started = time.process_time()
    rewards = train(start).tolist()
    return {
        "rate": updates * worlds * _STEPS / (time.process_time() - started),
        "weights": sum(weight.size for weight in jax.tree.leaves(start[0])),
        "rewards": [rewards[0], rewards[-1]],
    }


def _ippo(worlds: int, epochs: int, widths: Sequence[int]) -> tuple[Any, Callable[[Any, Any], Any]]:
    """The first state of training, and an update: from a state and a key to the next and the mean reward."""
    import jax
    import jax.numpy as jnp
    import jaxmarl
    import optax
    from flax import linen

    env = jaxmarl.make("MPE_simple_reference_v3")
    actor, critic = (
        linen.Sequential(
            [*(f for width in widths for f in (linen.Dense(width), linen.relu)), linen.Dense(last)]
        )
        for last in (env.action_space(env.agents[0]).n, 1)
    )
    optimiser = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(3e-3, eps=1e-5))

    def as_rows(by_agent: dict[str, Any]) -> Any:
        return jnp.concatenate([by_agent[agent] for agent in env.agents])

    def judge(weights: Any, seen: Any) -> tuple[Any, Any]:
        return jax.nn.log_softmax(actor.apply(weights[0], seen)), critic.apply(weights[1], seen)[:, 0]

    def of_actions(log_probs: Any, actions: Any) -> Any:
        return jnp.take_along_axis(log_probs, actions[:, None], 1)[:, 0]

    def loss(weights: Any, seen: Any, actions: Any, before: Any, advantages: Any, targets: Any) -> Any:
        log_probs, values = judge(weights, seen)
        ratios = jnp.exp(of_actions(log_probs, actions) - before)
        gains = jnp.minimum(ratios * advantages, ratios.clip(1 - _CLIP, 1 + _CLIP) * advantages)
        entropy = -(jnp.exp(log_probs) * log_probs).sum(1)
        return (0.5 * (values - targets) ** 2 - gains - 0.01 * entropy).mean()

    def update(state: Any, key: Any) -> tuple[Any, Any]:
        weights, moments, playing = state

        def play(playing: Any, key: Any) -> tuple[Any, Any]:
            (seen, scenes), (for_actions, for_worlds) = playing, jax.random.split(key)
            log_probs, values = judge(weights, seen)
            actions = jax.random.categorical(for_actions, log_probs)
            by_agent = dict(zip(env.agents, actions.reshape(-1, worlds), strict=True))
            after, scenes, rewards, ended, _ = jax.vmap(env.step)(
                jax.random.split(for_worlds, worlds), scenes, by_agent
            )
            record = seen, actions, of_actions(log_probs, actions), values, as_rows(rewards), as_rows(ended)
            return (as_rows(after), scenes), record

        def credit(later: Any, step: Any) -> tuple[Any, Any]:
            (advantage, next_value), (value, reward, ended) = later, step
            advantage = 0.1 * reward - value + _DISCOUNT * ~ended * (next_value + _GAE_LAMBDA * advantage)
            return (advantage, value), advantage

        playing, (*acted, values, rewards, ended) = jax.lax.scan(play, playing, jax.random.split(key, _STEPS))
        last = jnp.zeros_like(values[0]), judge(weights, playing[0])[1]
        advantages = jax.lax.scan(credit, last, (values, rewards, ended), reverse=True)[1]
        scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-6)
        batch = [each.reshape(-1, *each.shape[2:]) for each in (*acted, scaled, advantages + values)]
        for _ in range(epochs):  # with one minibatch, there is nothing to shuffle
            steps, moments = optimiser.update(jax.grad(loss)(weights, *batch), moments)
            weights = optax.apply_updates(weights, steps)
        return (weights, moments, playing), rewards.mean()

    keys = jax.random.split(jax.random.key(1), worlds + 2)
    seen, scenes = jax.vmap(env.reset)(keys[2:])
    weights = actor.init(keys[0], as_rows(seen)), critic.init(keys[1], as_rows(seen))
    return (weights, optimiser.init(weights), (as_rows(seen), scenes)), update
