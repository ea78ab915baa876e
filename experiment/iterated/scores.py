"""A generation's scores, on fixed episodes that training never plays."""

from collections.abc import Collection

import numpy as np

from analysis.core.stored import CONDITIONS, SCORES
from experiment.core.recorder import Record
from experiment.iterated.lineage import Generation, Lineage
from experiment.iterated.scenario import NO_SYMBOL, Draw, Episodes, Scenario, Word
from scenarios.talk import Talk


def scoring_episodes(lineage: Lineage, early: bool) -> int:
    """A score is `early` unless it is the lineage's last."""
    scoring = lineage.settings.scoring
    most = scoring.early_evaluation_episodes if early else None
    return min(scoring.evaluation_episodes, most or scoring.evaluation_episodes)


def conditions(lineage: Lineage, generation: Generation) -> dict[str, Draw]:
    """The episodes of each condition that applies."""
    seen = Draw(only=_hashable(generation.train_kinds))
    draws = {"seen": seen, "all": Draw(), "scrambled": seen} if lineage.talk else {"seen": seen}
    if held_out := _hashable(generation.held_out_kinds):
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
    if lineage.talk is None:
        return scores, played, []
    samples = {
        name: scenario.sample(draw.targets or draw.only or scenario.listed) for name, draw in draws.items()
    }
    kinds = sorted(set(scenario.listed).union(*samples.values()))
    words = scenario.speak(generation.pupil, kinds)
    for name, share in _decoded(scenario, generation, kinds, words, samples).items():
        scores[name]["decoded"] = share
    return scores, played, [words[place] for place in np.searchsorted(kinds, scenario.listed)]


def _hashable(kinds: Collection[int] | None) -> Collection[int] | None:
    return tuple(kinds) if isinstance(kinds, list) else kinds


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


def _decoded(
    scenario: Scenario,
    generation: Generation,
    kinds: list[int],
    words: list[Word],
    samples: dict[str, list[int]],
) -> dict[str, float]:
    """The share of each condition's sample that is picked out of all kinds. The pupil has these `words`."""
    if (understood := scenario.decode(generation.pupil, words)) is None:
        return {}
    shares, meant = {}, scenario.identify(np.array(kinds))
    for condition, sample in samples.items():
        places, readings = np.searchsorted(kinds, sample), [understood]
        if condition == "with_teacher" and (teacher := generation.teacher):
            pairs = (teacher, words), (generation.pupil, scenario.speak(teacher, kinds))
            readings = [np.asarray(scenario.decode(*pair)) for pair in pairs]
        taken = np.stack([scenario.identify(each)[places] for each in readings])
        # When scrambled, each word is as likely to be heard as any other.
        shares[condition] = float(((taken.T if condition == "scrambled" else taken) == meant[places]).mean())
    return shares
