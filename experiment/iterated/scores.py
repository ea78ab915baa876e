"""A generation's scores, on fixed episodes that training never plays."""

from collections.abc import Sequence

import numpy as np

from analysis.core.stored import CONDITIONS, SCORES
from experiment.core.recorder import Record
from experiment.iterated.lineage import Generation, Lineage
from experiment.iterated.measures import words_of
from experiment.iterated.scenario import NO_SYMBOL, Agent, Draw, Episodes, Scenario, Word
from scenarios.talk import Talk


def scoring_episodes(lineage: Lineage, early: bool) -> int:
    """A score is `early` unless it is the lineage's last."""
    scoring = lineage.settings.scoring
    most = scoring.early_evaluation_episodes if early else None
    return min(scoring.evaluation_episodes, most or scoring.evaluation_episodes)


def conditions(lineage: Lineage, generation: Generation) -> dict[str, Draw]:
    """The episodes of each condition that applies."""
    seen = Draw(only=None if generation.train_kinds is None else tuple(generation.train_kinds))
    draws = {"seen": seen, "all": Draw(), "scrambled": seen} if lineage.talk else {"seen": seen}
    if held_out := tuple(generation.held_out_kinds or ()):
        draws |= {
            "held_out": Draw(targets=held_out, hard=False),
            "held_out_hard": Draw(targets=held_out, hard=True),
        }
    if lineage.never_seen:
        draws["never_seen"] = Draw(targets=tuple(lineage.never_seen))
    if generation.teacher:
        draws["with_teacher"] = seen
    return {name: draw for name, draw in draws.items() if lineage.scenario.can_draw(draw)}


def score(
    lineage: Lineage, generation: Generation, episodes: int, sampled: bool = False
) -> tuple[Record, dict[str, Episodes], list[Word]]:
    """Each condition's score, or None; the episodes behind the scores; and the pupil's words."""
    scenario, draws = lineage.scenario, conditions(lineage, generation)
    scores: Record = dict.fromkeys(CONDITIONS)
    played = {}
    for name, draw in draws.items():
        seating = scenario.paired(episodes) if name == "with_teacher" else scenario.alone(episodes)
        played[name] = scenario.play(generation.agents, seating, draw, sampled, scrambled=name == "scrambled")
        scores[name] = _summarise(played[name], lineage.talk)
    words = words_of(scenario, generation.pupil) if lineage.talk else []
    if words and (understood := _understood(scenario, generation.pupil, words)) is not None:
        for name, draw in draws.items():
            kinds = np.array(draw.targets or draw.only or range(len(words)))
            scores[name]["decoded"] = _decoded(name, kinds, understood, scenario, generation, words)
    return scores, played, words


def _summarise(episodes: Episodes, talk: Talk | None) -> Record:
    found: Record = dict.fromkeys(SCORES)
    if (known := episodes.success == episodes.success).any():
        found["success"] = float(np.where(known, episodes.success, 0).mean(dtype=np.float64))
    found["return"] = float(episodes.returns.mean(dtype=np.float64))
    found["last_reward"] = float(episodes.last_reward.mean(dtype=np.float64))
    if talk:
        symbols = episodes.symbols[episodes.symbols != NO_SYMBOL]
        found["symbols"] = float((symbols != talk.silence).sum() / len(episodes.symbols))
        found["distinct_symbols"] = len(np.unique(symbols))
    return found | episodes.scores | {"episodes": episodes.count}


def _understood(scenario: Scenario, listener: Agent, words: Sequence[Word]) -> np.ndarray | None:
    """The kind, among all, that the listener takes each word for."""
    beliefs = scenario.listen(listener, words)
    return None if beliefs is None else beliefs.argmax(1)


def _decoded(
    condition: str,
    kinds: np.ndarray,
    understood: np.ndarray,
    scenario: Scenario,
    generation: Generation,
    words: list[Word],
) -> float:
    """The share of `kinds` that are picked out of all kinds, from their words."""
    if condition == "scrambled":  # each is as likely to be heard as any other
        return float((understood[kinds, None] == kinds).mean())
    if condition == "with_teacher" and (teacher := generation.teacher):
        pairs = (teacher, words), (generation.pupil, words_of(scenario, teacher))
        return float(np.mean([np.asarray(_understood(scenario, *pair))[kinds] == kinds for pair in pairs]))
    return float((understood[kinds] == kinds).mean())
