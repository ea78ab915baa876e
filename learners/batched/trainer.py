"""Training in a batched game. There is no critic: a scene is played several times, and those are compared."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from learners.batched import retries
from learners.batched.crowd import Alone, Crowd, Seat
from learners.batched.exchanges import Deal, Exchange, Turn
from learners.batched.feedback import advantages, feedback_loss
from learners.batched.gumbel import GumbelExchange
from learners.batched.pair import BatchedLearner, Pair
from learners.core.columns import as_tensor
from learners.core.heads import RULED_OUT
from learners.core.interaction import Interaction
from learners.core.joint_policy import JointPolicy
from learners.core.learner import Lesson
from learners.core.objective import Objective
from learners.core.optimiser import step_together, under
from learners.core.randomness import BatchRNG, as_global, seed_globals
from learners.core.schedules import Progress
from learners.core.trainer import LineageTrainer, RolloutStats, Update
from learners.language.at_once import one_hot
from learners.language.encoders import Encoder
from learners.language.parts import take_losses, users_parts


class Dealing(Protocol):
    def __call__(
        self, run: int, seed: Sequence[int], scenes: int, repeats: int, places: np.ndarray | None = None
    ) -> Deal:
        """The episodes of the `run` with this place in the batch.

        With `places` [scenes], the scenes are those of `scenes` x `repeats` that this `seed` deals singly.
        """


@dataclass(frozen=True)
class Meeting:
    """Networks that play together, for the same runs. A whole population is one meeting."""

    runs: slice
    scenes: int
    share: float  # of a run's scenes
    stacks: Sequence[Any]  # of each seat or, in a population, all of them

    @property
    def networks(self) -> list[int]:
        return [stack.index for stack in self.stacks]


class BatchedTrainer(LineageTrainer):
    """Each meeting plays its episodes in one pass, which is also the first that learns.

    Each update seeds the global generators, for a user's game and dropout, so train within `isolated`.
    """

    learner: BatchedLearner

    def __init__(
        self,
        learner: BatchedLearner,
        players: JointPolicy,
        rate_shares: Sequence[float],
        objective: Objective,
        deal: Dealing,
    ) -> None:
        super().__init__(learner, players, rate_shares, objective)
        self._deal, self._repeats = deal, learner.settings.repeats
        self._rate_shares = rate_shares
        self._find_frozen_encoders(lambda network, weight: 1.0)
        self._trials: dict[tuple[int, str], retries.Trial] = {}  # by run, and the networks that meet
        networks = dict.fromkeys(stack.network for stack in players.stacks)
        self._users_parts = {each: [*users_parts(each).values()] for each in networks if users_parts(each)}
        worlds = Counter(map(tuple, players.seats.view(-1, learner.task.agents).tolist()))
        scenes = {seated: max(2, count // self._repeats) for seated, count in worlds.items()}
        if players.as_one:
            self._meetings = [Meeting(slice(0, 1), worlds.total() // self._repeats, 1.0, players.stacks)]
            return
        stacks = {(stack.index, stack.runs.start): stack for stack in players.stacks}
        self._meetings = [
            Meeting(
                first.runs, count, count / sum(scenes.values()), [stacks[n, first.runs.start] for n in seated]
            )
            for first in players.stacks
            for seated, count in sorted(scenes.items())
            if seated[0] == first.index
        ]

    def train(self, progress: Progress, rng: BatchRNG) -> Update:
        optimisers, epochs = list(self._optimisers.values()), self.learner.ppo.epochs
        rate = max(optimiser.schedule(progress.fall()) for optimiser in optimisers)
        # A population's loss is a mean over all agents, which would leave gradients below Adam's epsilon.
        scale = sum(len(stack.indices) for stack in self.players.stacks) if self.players.as_one else 1
        exchanges, credits, losses = list[Exchange](), list[Any](), [dict[str, float]() for _ in rng.seeds]
        with self._in_train_mode():
            for epoch in range(epochs):
                total = []
                for place, meeting in enumerate(self._meetings):
                    # Every epoch draws the same dropout, so that a probability ratio starts from 1.
                    seed_globals(hash((rng.seeds[meeting.runs.start], *meeting.networks)) % 2**63)
                    if not epoch:
                        exchanges.append(self._play(meeting, progress, rng))
                    exchange = exchanges[place]
                    turns = exchange.again() if epoch else exchange.turns
                    played = self._interaction(meeting, exchange, turns, progress)
                    if not epoch:
                        credits.append(self._advantages(exchange, played, progress))
                    loss, figures = self._loss(meeting, exchange, turns, played, credits[place], progress)
                    total.append(loss if meeting.share * scale == 1 else meeting.share * scale * loss)
                    _add_up(losses[meeting.runs], figures, meeting.share / epochs)
                step_together(optimisers, sum(total[1:], total[0]))
        won = [
            each.outcomes[0].success
            for each, at in zip(exchanges, self._meetings, strict=True)
            if not at.runs.start
        ]
        successes = np.concatenate(won, dtype=np.float32)[:, None].repeat(self.learner.task.agents, 1)
        losses_and_rates = [{**own, "learning_rate": rate} for own in losses]
        return Update(self._statistics(exchanges), losses_and_rates, torch.from_numpy(successes))

    def lessons(
        self,
        pupils: JointPolicy,
        seeds: Sequence[int],
        smoothing: Sequence[float | None],
        words: Sequence[Mapping[int, Sequence[int]]] | None = None,
    ) -> list[tuple[Any, Lesson]]:
        """In the teacher's words, and in what the teacher takes them to mean, right or wrong."""
        found: list[tuple[Any, Lesson]] = []
        task, scenes = self.learner.task, self.learner.lesson_scenes
        for meeting in self._meetings:
            runs = range(len(seeds))[meeting.runs]
            deals = [
                replace(self._deal(n, [seeds[n]], scenes, 1), words=words[n] if words else None) for n in runs
            ]
            with torch.no_grad():
                shown = Exchange(task, self._seats(meeting), deals, self.device)
            for turn in shown.turns:
                teacher = meeting.stacks[task.roles.index(turn.move.role)]
                pupil: Any = pupils.stacks[self.players.stacks.index(teacher)].network
                found.append((pupil, partial(_copying_loss, pupil, turn, smoothing[0] or 0.0)))
        return found

    def scale_learning_rates(self, factor: Callable[[int, str], float]) -> None:
        super().scale_learning_rates(factor)
        self._find_frozen_encoders(factor)

    def _find_frozen_encoders(self, factor: Callable[[int, str], float]) -> None:
        """In train mode, a batch norm would go on changing what an agent that is not to learn sees."""
        self._frozen_encoders = {
            part
            for stack in self.players.stacks
            for name, part in users_parts(stack.network).items()
            if isinstance(part, Encoder) and not self._rate_shares[stack.index] * factor(stack.index, name)
        }

    def state(self, run: int) -> dict[str, Tensor]:
        own = {name: trial.state() for (whose, name), trial in self._trials.items() if whose == run}
        return super().state(run) | {
            f"trials.{name}.{key}": own[name][key] for name in own for key in own[name]
        }

    def load_state(self, states: Sequence[Mapping[str, Tensor]]) -> None:
        super().load_state(states)
        for run, trials in enumerate(under("trials", state) for state in states):
            for name in {key.partition(".")[0] for key in trials}:
                self._trials[run, name] = retries.Trial.restored(under(name, trials))

    def _play(self, meeting: Meeting, progress: Progress, rng: BatchRNG) -> Exchange:
        learner, settings = self.learner, self.learner.settings
        purpose = [1] if self.players.as_one else meeting.networks
        seats, runs = self._seats(meeting), range(len(rng.seeds))[meeting.runs]
        seeds = {run: [rng.seeds[run], *purpose] for run in runs}
        if settings.retry_failures and self._repeats > 1:
            deals = self._retries(meeting, seats, seeds)
        else:
            deals = [self._deal(run, seed, meeting.scenes, self._repeats) for run, seed in seeds.items()]
        arguments = learner.task, seats, deals, self.device, rng.of(meeting.runs)
        if not learner.feedback.gumbel:
            return Exchange(*arguments)
        first, final = settings.temperature, settings.final_temperature or settings.temperature
        temperature = first * (final / first) ** progress.fraction
        return GumbelExchange(*arguments, temperature=temperature, straight_through=settings.straight_through)

    def _retries(self, meeting: Meeting, seats: list[Seat], seeds: dict[int, list[int]]) -> list[Deal]:
        """Each run's scenes, drawn from a recent trial of greedy play, and mostly from its failures."""
        trials, name = self._trials, "-".join(map(str, meeting.networks))
        if any((run, name) not in trials or trials[run, name].uses == retries.UPDATES for run in seeds):
            deals = [self._deal(run, seed, meeting.scenes * self._repeats, 1) for run, seed in seeds.items()]
            with torch.no_grad():
                outcomes = Exchange(self.learner.task, seats, deals, self.device).outcomes
            for run, outcome in zip(seeds, outcomes, strict=True):
                trials[run, name] = retries.Trial(seeds[run], ~outcome.success)
        share, deals = self.learner.settings.retry_failures, []
        for run, seed in seeds.items():
            places = trials[run, name].draw([*seed, 1], meeting.scenes, share)
            deals.append(self._deal(run, trials[run, name].seed, meeting.scenes, self._repeats, places))
        return deals

    def _advantages(
        self, exchange: Exchange, interaction: Interaction, progress: Progress
    ) -> np.ndarray | None:
        if self.learner.feedback.gumbel:
            return None
        roles = {turn.move.role for turn in exchange.turns}
        rewards = {role: exchange.rewards(role) for role in roles}
        if reward := self.objective.reward:
            order, by_speaker = self._by_speaker(reward, interaction, exchange)
            own = (
                torch.cat([each for _, each in by_speaker])[order].view(exchange.copies, -1).numpy(force=True)
            )
            paid = roles if exchange.outcomes[0].shares_reward else self.learner.task.roles[:1]
            rewards |= dict.fromkeys(paid, own)
        return advantages(self.learner, exchange.turns, interaction, rewards, progress)

    def _loss(
        self,
        meeting: Meeting,
        exchange: Exchange,
        turns: list[Turn],
        interaction: Interaction,
        credit: np.ndarray | None,
        progress: Progress,
    ) -> tuple[Tensor, list[dict[str, float]]]:
        """The sum of the losses of the meeting's runs, and what each run logs."""
        loss, parts = feedback_loss(self.learner, turns, exchange.turns, interaction, credit, progress)
        figures = [
            dict(zip(parts, own, strict=True))
            for own in zip(*(each.tolist() for each in parts.values()), strict=True)
        ]
        terms: list[tuple[int, str, Tensor]] = []  # each with its run's place, and its name
        networks = dict.fromkeys(stack.network for stack in meeting.stacks)
        for network in filter(self._users_parts.get, networks):  # these never share a stack
            share = 1 / len(networks) if self.players.as_one else 1
            terms += [(0, name, share * term) for name, term in take_losses(network).items()]
        if self.objective.losses:
            _, by_speaker = self._by_speaker(self.objective.terms, interaction, exchange)
            for place, (episodes, own) in enumerate(by_speaker):
                run, share = (0, episodes / exchange.episodes) if self.players.as_one else (place, 1)
                terms += [(run, name, share * term) for name, term in own.items()]
        for run, name, term in terms:
            figures[run][name] = figures[run].get(name, 0.0) + term.item()
        return sum((term for *_, term in terms), loss.sum()), figures

    def _interaction(
        self, meeting: Meeting, exchange: Exchange, turns: list[Turn], progress: Progress
    ) -> Interaction:
        teacher_logits = partial(self._teacher_logits, meeting) if self.objective.teachers else None
        when = {"generation": self.objective.generation, "progress": progress.fraction}
        return exchange.interaction(turns, teacher_logits, **when)

    def _by_speaker(
        self, part: Callable[[Interaction], Any], interaction: Interaction, exchange: Exchange
    ) -> tuple[Any, list[tuple[int, Any]]]:
        """Call a user's `part` on the episodes of each speaker of each run, with that run's random numbers.

        Returns the index that puts those episodes back in order, and each call's count of them and result.
        """
        order: Any = slice(None)
        counts, results = [exchange.episodes] * exchange.copies, []
        if self.players.as_one:
            speakers, rows = self._agents_in(0).tile(self._repeats).sort(stable=True)
            interaction, order = interaction[rows], rows.argsort()
            counts = speakers.unique(return_counts=True)[1].tolist()
        for own, count, deal in zip(interaction.split(counts), counts, cycle(exchange.deals)):
            with as_global(deal.generator):
                results.append((count, part(own)))
        return order, results

    @torch.no_grad()
    def _teacher_logits(self, meeting: Meeting, turn: Turn) -> Tensor:
        teachers, seat = self.objective.teachers[meeting.runs], self.learner.task.roles.index(turn.move.role)
        inputs = turn.inputs[0].tile(turn.said.shape[-1] // turn.inputs[0].shape[3]), turn.said

        def logits(teacher: Any, context: Tensor, said: Tensor) -> list[Tensor]:
            return [teacher.symbol_logits(turn.move, context, said)]

        if self.players.as_one:
            return Crowd([(each, [n]) for n, each in enumerate(teachers[0])], self._agents_in(seat))(
                logits, *inputs
            )[0]
        by_run = zip(teachers, *(each.split(1) for each in inputs), strict=True)
        return torch.cat([logits(own[meeting.stacks[seat].index], *rest)[0] for own, *rest in by_run])

    def _seats(self, meeting: Meeting) -> list[Seat]:
        if not self.players.as_one:
            return [Alone(stack.network) for stack in meeting.stacks]
        stacks = [(stack.network, stack.indices) for stack in meeting.stacks]
        return [Crowd(stacks, self._agents_in(seat)) for seat in range(self.learner.task.agents)]

    def _agents_in(self, seat: int) -> Tensor:
        """[scenes]: the network of a population that has this `seat`."""
        return self.players.seats.view(-1, self.learner.task.agents)[:: self._repeats, seat].to(self.device)

    @contextmanager
    def _in_train_mode(self) -> Iterator[None]:
        """For encoders, and the user's speakers and listeners. Ours act alike in both modes."""
        parts = [
            part for own in self._users_parts.values() for part in own if part not in self._frozen_encoders
        ]
        try:
            for part in parts:
                part.train()
            yield
        finally:
            for part in parts:
                part.eval()

    def _statistics(self, exchanges: list[Exchange]) -> list[RolloutStats]:
        task, charts = self.learner.task, [dict[str, float]() for _ in range(self.players.runs)]
        for meeting, exchange in zip(self._meetings, exchanges, strict=True):
            figures = []
            for outcome, length in zip(exchange.outcomes, exchange.mean_lengths(), strict=True):
                earned = outcome.rewards[task.roles[0]].sum() / exchange.episodes - task.speech_cost * length
                success = np.count_nonzero(outcome.success) / exchange.episodes
                figures.append({"episodic_return": earned, "success": success, "message_length": length})
            _add_up(charts[meeting.runs], figures, meeting.share)
        episodes = self._repeats * sum(meeting.scenes for meeting in self._meetings if not meeting.runs.start)
        return [RolloutStats(episodes * (task.horizon or 0), episodes, own) for own in charts]


def _add_up(totals: Sequence[Any], figures: Sequence[Mapping[str, float]], weight: float) -> None:
    for total, own in zip(totals, figures, strict=True):
        for name, figure in own.items():
            total[name] = total.get(name, 0.0) + weight * float(figure)


def _copying_loss(pupil: Pair, turn: Turn, smoothing: float, _: list[bool]) -> Tensor:
    chosen, counts = (as_tensor(each, turn.choices.table) for each in (turn.choices.chosen, turn.counts))
    if turn.move.to:
        logits = pupil.symbol_logits(turn.move, turn.inputs[0], chosen)
    else:
        logits = pupil.answer_logits(turn.move, *turn.inputs)[:, 0]
    allowed = (logits != RULED_OUT).float()
    example = one_hot(chosen, logits.shape[2]).lerp(allowed / allowed.sum(2, keepdim=True), smoothing)
    losses = -(example * logits.log_softmax(2)).sum(2) * counts
    return losses.mean((1, 2)).sum() + sum(take_losses(pupil).values())
