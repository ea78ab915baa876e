"""Measures of a language that need its speakers."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import combinations_with_replacement, islice, pairwise
from typing import Any

import numpy as np
import torch

import analysis
from experiment.core.builder import train_once
from experiment.core.seeds import EVALUATION_SEED, derive_seed
from experiment.iterated.agents import Agent, Agents
from experiment.iterated.episodes import play, start, turns
from experiment.iterated.scenario import Scenario
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress
from learners.core.trainer import EpisodeTrainer
from learners.learner import Learner
from learners.referential.task import MOVE, SYMBOL
from scenarios.referential import Game

Word = tuple[int, ...]

_SCENES_PER_WORD = 15
_KINDS_AT_ONCE = 100
_EPISODES = 100  # behind each measure, and each cell of the cross-play matrix
_NEW_LISTENERS = 3


def words(game: Game, agents: Agents, agent: Agent) -> list[Word]:
    """Each kind's greedy symbols, padded with silence to the longest.

    A speaker that also sees the scene may vary its word, so this is its most frequent over several scenes.
    Where each seat has its own network, these are the words of seat 0.
    """
    usual_words = []
    for first in range(0, len(game.kinds), _KINDS_AT_ONCE):
        kinds = np.arange(len(game.kinds))[first : first + _KINDS_AT_ONCE].repeat(_SCENES_PER_WORD)
        worlds = start(game, len(kinds), first * _SCENES_PER_WORD, focal_kinds=kinds)
        for _ in islice(turns(worlds, agents.one_seat(agent, 0, len(kinds))), game.speech_steps):
            pass
        said = worlds.said[np.arange(len(kinds)), worlds.scenes.guides[worlds.scenes.focal]]
        said = said.reshape(-1, _SCENES_PER_WORD, game.speech_steps)
        usual_words += [Counter(map(tuple, tries)).most_common(1)[0][0] for tries in said.tolist()]
    usual = np.array(usual_words)
    longest = np.flatnonzero(usual.any(0)).max(initial=-1) + 1 if game.has_silence else game.speech_steps
    return [tuple(word) for word in usual[:, :longest].tolist()]


def structure(game: Game, language: list[Word], before: list[Word] | None) -> dict[str, float | None]:
    """`before` is the language of the generation before."""
    meanings, silence = game.kinds.values.tolist(), 0 if game.has_silence else None
    return {
        "topsim": analysis.topsim(meanings, language, max_rows=None),
        "posdis": analysis.posdis(meanings, language),
        "bosdis": analysis.bosdis(meanings, language, silence),
        "word_change": None if before is None else analysis.word_change(before, language, silence),
    }


@torch.no_grad()
def causal_influence(game: Game, agents: Agents, agent: Agent) -> dict[str, float | None]:
    """Bits that a guide's symbol carries about its mover's next move, with all else held fixed.

    The first figure weighs symbols by the guide's own probabilities, so it falls to 0 as the guide grows
    sure. The second weighs them equally, and shows whether the mover listens.
    """
    if game.continuous_actions or game.steps < 2:
        return {"causal_influence": None, "causal_influence_uniform": None}
    worlds, team = start(game, _EPISODES), agents.alone(agent, _EPISODES)
    guides, seats = worlds.scenes.guides, np.arange(game.agents)
    guide_rows = (guides + game.agents * np.arange(_EPISODES)[:, None]).ravel()
    channel = game.columns["messages"].start + game.vocabulary * ((guides - seats - 1) % game.agents)
    columns = torch.as_tensor(channel.reshape(-1, 1) + np.arange(game.vocabulary), device=team.device)
    played = list(islice(turns(worlds, team), game.speech_steps + 1))
    spoken, answers = [], []
    for speaking, listening in pairwise(played):
        spoken.append(speaking.logits[SYMBOL].cpu().double().softmax(-1)[guide_rows])
        # What the channel lets through, so that a guide who cannot be heard has no influence.
        volume = listening.observations.gather(1, columns).sum(1, keepdim=True)
        forced = (
            listening.observations.scatter(1, columns, volume * symbol)
            for symbol in torch.eye(game.vocabulary, device=team.device)
        )
        moves = [team.logits(observations, listening.memory_before)[0][MOVE] for observations in forced]
        answers.append(torch.stack(moves, 1).cpu().double().softmax(-1))
    symbols, policies = torch.stack(spoken).numpy(), torch.stack(answers).numpy()
    return {
        "causal_influence": analysis.causal_influence(symbols, policies),
        "causal_influence_uniform": analysis.causal_influence(
            np.full_like(symbols, 1 / game.vocabulary), policies
        ),
    }


def ease_of_teaching(
    scenario: Scenario,
    learner: Learner,
    agents: Agents,
    speaker: Agent,
    kinds: list[int] | None,
    updates: int,
) -> float:
    """New listeners' mean success over their first `updates` with the frozen `speaker`, without imitation."""
    successes = []
    worlds = scenario.settings.worlds
    with closing(scenario.vectorise([kinds], worlds, device=agents.device)) as envs:
        for attempt in range(_NEW_LISTENERS):
            listener = agents.new(derive_seed(EVALUATION_SEED, "listener", attempt))
            team = agents.together(listener, speaker, worlds)
            trainer = EpisodeTrainer(learner, team, envs, dict.fromkeys(speaker, 0.0))
            is_new = [team.networks[member] in listener for member in team.seating.tolist()]
            for update in range(updates):
                seed = derive_seed(EVALUATION_SEED, "teaching", attempt, update)
                rollout, _ = train_once(trainer, Progress(update / updates, first_stage=False), [seed])
                successes += rollout.successes[is_new].tolist()
    return float(np.mean(successes))


def cross_play(game: Game, agents: Agents, players: Sequence[Agent]) -> dict[str, Any]:
    """Success on all kinds with player i as the guide (row) and player j as the mover (column)."""
    game = replace(game, hard_distractors=False)
    success = np.full((len(players), len(players)), np.nan)
    seats = np.arange(game.agents) % 2
    for first, second in combinations_with_replacement(range(len(players)), 2):
        seating = np.array([first, second])[(seats + np.arange(_EPISODES)[:, None]) % 2]
        episodes = play(start(game, _EPISODES), agents.seat(players, torch.as_tensor(seating)))
        guides = np.take_along_axis(seating, episodes.scenes.guides, axis=1)
        for guide, mover in ((first, second), (second, first)):
            success[guide, mover] = episodes.successes[(guides == guide) & (seating == mover)].mean()
    return {"episodes": _EPISODES, "success": success.tolist()}


@torch.no_grad()
def listener_features(game: Game, agents: Agents, agent: Agent) -> tuple[np.ndarray, np.ndarray] | None:
    """Movers' target kinds [movers] and their features at the last step [movers, size].

    Speech is sampled, so that the points of one kind show how far its word varies.
    """
    worlds, team = start(game, _EPISODES), agents.alone(agent, _EPISODES)
    *_, last = turns(worlds, team, BatchRNG([EVALUATION_SEED], team.device))
    shares = [network.features(memory) for network, memory in zip(team.networks, last.memory, strict=True)]
    if any(share is None for share in shares):
        return None
    features = team.join([share[None] for share in shares if share is not None])[0]
    return worlds.scenes.target_kinds.ravel(), features.cpu().numpy()
