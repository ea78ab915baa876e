"""Training in a game that is played step by step: collect episodes, credit their actions, and update."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from learners.core.imitation import copying_lessons, word_lessons
from learners.core.joint_policy import JointPolicy, Stack
from learners.core.learner import Learner, Lesson
from learners.core.messages import Messages
from learners.core.minibatches import EpisodeBatch
from learners.core.objective import Objective
from learners.core.policy import Assessment, Policy
from learners.core.randomness import BatchRNG, global_generator, isolated
from learners.core.rollout import Rollout, collect
from learners.core.schedules import Progress
from learners.core.trainer import LineageTrainer, RolloutStats, Update
from learners.core.wire import Lexicon, Wire

_SCENES_PER_WORD, _MOST_DEMONSTRATIONS = 8, 32  # in a lesson about given words


@dataclass
class Replay:
    """A stack's rows of a rollout, and its view of them before any update."""

    observations: Tensor
    hindsight: Tensor
    view: Assessment
    is_reusable: bool  # whether the first gradient step would compute just this view
    is_noisy: bool  # whether the network drew random numbers, as for dropout


class EpisodeTrainer(LineageTrainer):
    """Trains by PPO on whole episodes of the vector environment `envs`.

    In a game that talks, `make_wire(lexicons)` gives a wire around those worlds, through which play goes.
    """

    def __init__(
        self,
        learner: Learner,
        players: JointPolicy,
        rate_shares: Sequence[float],
        objective: Objective,
        envs: Any,
        make_wire: Callable[[Sequence[Lexicon]], Wire] | None = None,
    ) -> None:
        super().__init__(learner, players, rate_shares, objective)
        self._envs = envs
        self._make_wire: Any = make_wire

    def train(self, progress: Progress, rng: BatchRNG) -> Update:
        players, wire = self.players, self._wire()
        with players.training(rng.seeds), isolated(rng.seeds[0]) if wire else nullcontext():
            rollout = self.collect(rng, wire)
            hindsight = self.learner.hindsight(rollout)
            replays, messages = self._replay(rollout, hindsight), None
            if wire:
                views = [replay.view for replay in replays]
                messages = Messages(
                    self.objective, players, wire, rollout, hindsight, views, progress, rng.seeds
                )
            batches = self.credit(messages.rewarded() if messages else rollout, progress, replays)
            losses = self.update(batches, progress, rng, messages)
        successes = rollout.successes.view(players.runs, -1, self.learner.task.agents)[0]
        return Update(self.statistics(rollout), losses, successes)

    def collect(self, rng: BatchRNG, wire: Wire | None = None) -> Rollout:
        return self._play(wire or self._wire(), self.players.merged(), rng.seeds, rng)

    @torch.no_grad()
    def credit(
        self, rollout: Rollout, progress: Progress, replays: Sequence[Replay] = ()
    ) -> list[EpisodeBatch]:
        """Each stack's rows of the rollout, with their advantages."""
        players, share = self.players, self.players.share
        replays = replays or self._replay(rollout, self.learner.hindsight(rollout))
        views = [replay.view for replay in replays]
        values = players.join([view.values.detach() for view in views])
        signals = {name: players.join([view.signals[name] for view in views]) for name in views[0].signals}
        credit = self.learner.credit(rollout, values, signals, players.seating, progress)
        return [
            EpisodeBatch(
                observations=replay.observations,
                hindsight=replay.hindsight,
                rows=stack.rows[None],
                masks=None if rollout.masks is None else share(rollout.masks, stack),
                actions=[share(each, stack) for each in rollout.actions],
                log_probs=[share(each, stack) for each in rollout.log_probs],
                active=share(rollout.active, stack),
                values=replay.view.values[:-1].detach(),
                value_targets=share(credit.value_targets, stack),
                advantages=list(map(cache(partial(share, stack=stack)), credit.advantages)),
                replayed=deque([replay.view] if replay.is_reusable else []),
                is_noisy=replay.is_noisy,
            )
            for stack, replay in zip(players.stacks, replays, strict=True)
        ]

    def update(
        self, batches: list[EpisodeBatch], progress: Progress, rng: BatchRNG, messages: Messages | None = None
    ) -> list[dict[str, float]]:
        """PPO on every network that learns. Returns the diagnostics of each run's first, and its losses."""
        entropy_weights, diagnostics = self.learner.entropy_weights(progress), list[dict[str, float]]()
        bonus = self.learner.message_entropy_weight(progress)
        for place, ppo in self._optimisers.items():
            stack, batch = self.players.stacks[place], batches[place]
            stack.reseed()
            diagnostics += ppo.update(
                batch,
                entropy_weights,
                progress.fall(),
                rng.of(stack.runs, len(stack.indices)),
                partial(self.learner.stack_biases, progress=progress, copies=stack.network.copies),
                partial(messages.loss, stack, bonus) if messages else None,
                partial(_with_fixed_noise, stack) if batch.is_noisy else None,
                is_logged=len(diagnostics) < self.players.runs,
            )
        firsts = diagnostics[: self.players.runs]
        return [own | messages.means(run) for run, own in enumerate(firsts)] if messages else firsts

    def statistics(self, rollout: Rollout) -> list[RolloutStats]:
        measures = rollout.lengths, rollout.returns, rollout.last_rewards, rollout.successes
        shape = self.players.runs, -1, self.learner.task.agents
        return [_statistics(*own) for own in zip(*(each.view(shape).cpu() for each in measures), strict=True)]

    def lessons(
        self,
        pupils: JointPolicy,
        seeds: Sequence[int],
        smoothing: Sequence[float | None],
        words: Sequence[Lexicon] | None = None,
    ) -> list[tuple[Policy, Lesson]]:
        if words is None:
            demonstration = self._play(self._wire(), self.players, seeds)
            lessons = copying_lessons(self.learner, pupils, self.players, demonstration, smoothing)
        else:
            worlds = len(self.players.seats) // self.learner.task.agents
            count = min(_SCENES_PER_WORD * max(map(len, words)) // worlds + 1, _MOST_DEMONSTRATIONS)
            shown = []
            for first_world in range(0, count * worlds, worlds):
                wire = self._make_wire(words)
                rollout = self._play(wire, self.players, [seed + first_world for seed in seeds])
                shown.append((wire, wire.as_dictated(rollout)))
            lessons = word_lessons(self.learner, pupils, shown, smoothing)
        return list(zip((stack.network for stack in pupils.stacks), lessons, strict=True))

    def _wire(self) -> Wire | None:
        return self._make_wire and self._make_wire(())

    def _play(
        self, wire: Wire | None, players: JointPolicy, seeds: Sequence[int], rng: BatchRNG | None = None
    ) -> Rollout:
        rollout = collect(wire or self._envs, players, seeds, rng)
        return wire.charged(rollout) if wire else rollout

    def _replay(self, rollout: Rollout, hindsight: Tensor) -> list[Replay]:
        replays, generator = [], global_generator(self.device)
        for place, stack in enumerate(self.players.stacks):
            own = self.players.share(rollout.observations, stack), self.players.share(hindsight, stack)
            is_whole = place in self._optimisers and self.learner.ppo.minibatches == 1
            is_reusable = is_whole and stack.network.replays_alike
            before = None if stack.reseed() is None else generator.get_state()
            with torch.set_grad_enabled(is_reusable):
                view = stack.network.assess(*own)
            is_noisy = before is not None and not torch.equal(before, generator.get_state())
            replays.append(Replay(*own, view, is_reusable and not is_noisy, is_noisy))
        return replays


@torch.no_grad()
def _with_fixed_noise(stack: Stack, batch: Any) -> EpisodeBatch:
    """The `batch` with a seed for its replay, and the present weights' probabilities under that noise.

    Play drew other noise. Against its probabilities, PPO would clip before any weight had changed.
    """
    batch = replace(batch, seed=stack.reseed())
    pairs = zip(batch.replay(stack.network).heads, batch.actions, strict=True)
    log_probs = [head.first(len(actions)).log_prob(actions[: len(head.logits)]) for head, actions in pairs]
    return replace(batch, log_probs=log_probs)


def _statistics(lengths: Tensor, returns: Tensor, last_rewards: Tensor, successes: Tensor) -> RolloutStats:
    """One run's figures for the log. The arguments are [worlds, agents]."""
    steps, by_seat = int(lengths.amax(1).sum()), last_rewards.mean(0).tolist()
    charts = {"episodic_return": returns.mean().item(), "last_reward": sum(by_seat) / len(by_seat)}
    if len(by_seat) > 1:
        charts |= {f"last_reward_agent_{seat}": reward for seat, reward in enumerate(by_seat)}
    charts |= {"success": successes.nanmean().item(), "episodic_length": steps / len(lengths)}
    return RolloutStats(steps, len(lengths), charts)
