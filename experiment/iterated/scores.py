"""A generation's scores, on fixed episodes that training never plays."""

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from experiment.core.seeds import EVALUATION_SEED
from experiment.iterated.agents import Agent, Agents
from experiment.iterated.episodes import Episodes, play, scramble, start
from experiment.iterated.scenario import Scenario
from learners.core.joint_policy import JointPolicy
from learners.core.randomness import BatchRNG
from learners.core.rollout import collect
from scenarios.referential import Game
from scenarios.referential.scripted import scripted_returns

CONDITIONS = ("seen", "held_out", "held_out_hard", "all", "scrambled", "never_seen", "with_teacher")
Score = dict[str, Any]

_WORLDS_AT_ONCE = 50  # of another's environment, which may be large


@dataclass
class Generation:
    """Who is scored, and what they trained on. The kinds are None outside referential games."""

    number: int
    pupil: Agent
    teacher: Agent | None
    train_kinds: list[int] | None
    held_out_kinds: list[int] | None


class Scorer:
    def __init__(
        self, scenario: Scenario, agents: Agents, never_seen: list[int], episodes: int, sampled: bool = False
    ) -> None:
        self._scenario, self._agents, self._never_seen = scenario, agents, never_seen
        self._episodes, self._sampled = episodes, sampled

    def score(self, generation: Generation) -> tuple[dict[str, Score | None], dict[str, Episodes]]:
        """Every condition's score, None where it does not apply, and the episodes behind them."""
        scores: dict[str, Score | None] = dict.fromkeys(CONDITIONS)
        played, yardsticks = {}, {}
        if self._scenario.game is None:
            for condition in ("seen", "with_teacher") if generation.teacher else ("seen",):
                scores[condition] = self._score_returns(generation, condition)
        else:
            for condition, game in games_by_condition(
                self._scenario.game, generation, self._never_seen
            ).items():
                team = self._team(generation, condition, self._episodes)
                channel = scramble if condition == "scrambled" else None
                played[condition] = play(start(game, self._episodes), team, self._streams(), channel)
                if id(game) not in yardsticks:  # several conditions share the seen episodes
                    yardsticks[id(game)] = _yardsticks(game, played[condition])
                scores[condition] = _summarise(game, played[condition], *yardsticks[id(game)])
        return scores, played

    def _team(self, generation: Generation, condition: str, worlds: int) -> JointPolicy:
        if condition == "with_teacher" and generation.teacher:
            return self._agents.together(generation.pupil, generation.teacher, worlds)
        return self._agents.alone(generation.pupil, worlds)

    def _streams(self) -> BatchRNG | None:
        return BatchRNG([EVALUATION_SEED], self._agents.device) if self._sampled else None

    def _score_returns(self, generation: Generation, condition: str) -> Score:
        worlds, rng = min(_WORLDS_AT_ONCE, self._episodes), self._streams()
        team, returns, last_rewards = self._team(generation, condition, worlds), [], []
        with closing(self._scenario.vectorise([None], worlds)) as envs:
            for done in range(0, self._episodes, worlds):
                rollout = collect(envs, team, [EVALUATION_SEED + done], rng)
                returns.append(rollout.returns)
                last_rewards.append(rollout.last_rewards)
        rows = self._episodes * self._scenario.agents
        return {
            **dict.fromkeys(["success", "normalised_return", "symbols", "distinct_symbols"]),
            "return": torch.cat(returns)[:rows].mean().item(),
            "last_reward": torch.cat(last_rewards)[:rows].mean().item(),
            "episodes": self._episodes,
        }


def games_by_condition(game: Game, generation: Generation, never_seen: list[int]) -> dict[str, Game]:
    """The rules under which each condition that applies is played."""
    seen = replace(game, landmark_ind=tuple(generation.train_kinds or ()))
    games = {"seen": seen, "all": game, "scrambled": seen}
    if generation.held_out_kinds:
        held_out = replace(game, target_ind=tuple(generation.held_out_kinds), hard_distractors=False)
        games["held_out"] = held_out
        if len(game.kinds) >= game.landmarks:  # hard distractors are all of different kinds
            games["held_out_hard"] = replace(held_out, hard_distractors=True, distinct_kinds=True)
    if never_seen:
        games["never_seen"] = replace(game, target_ind=tuple(never_seen))
    if generation.teacher:
        games["with_teacher"] = seen
    return games


def _summarise(game: Game, episodes: Episodes, never_told: float, told: float) -> Score:
    focal = episodes.scenes.focal
    earned, symbols = episodes.earned[focal], episodes.symbols[focal]
    mean_return = float(earned.sum(-1).mean(dtype=np.float64))
    spoken = symbols > 0 if game.has_silence else np.ones_like(symbols)
    return {
        "success": float(episodes.successes[focal].mean()),
        "return": mean_return,
        "normalised_return": (mean_return - never_told) / (told - never_told) if told > never_told else None,
        "symbols": float(spoken.sum(-1).mean()),
        "distinct_symbols": len(np.unique(symbols)),
        "last_reward": float(earned[:, -1].mean(dtype=np.float64)),
        "episodes": len(focal),
    }


def _yardsticks(game: Game, episodes: Episodes) -> list[float]:
    """The returns of the scripted movers that are never told, and told, on the same episodes."""
    focal = episodes.scenes.focal
    returns = (scripted_returns(game, len(focal), EVALUATION_SEED, told=told) for told in (False, True))
    return [float(each[focal].mean()) for each in returns]
