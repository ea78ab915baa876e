"""A generation's scores, on fixed episodes that training never plays."""

from collections.abc import Callable, Collection

import numpy as np
from torch import Tensor

from analysis.core.stored import CONDITIONS, SCORES
from analysis.metrics.chance import unrefuted
from experiment.core.recorder import Record
from experiment.iterated.lineage import Generation, Lineage
from experiment.iterated.scenario import Agent, Draw, Scenario, Word
from experiment.iterated.seats import players_of
from learners.core.interaction import NO_SYMBOL, Interaction
from scenarios.talk import Talk


def scoring_episodes(lineage: Lineage, early: bool) -> int:
    """A score is `early` unless it is the lineage's last."""
    scoring = lineage.settings.scoring
    most = scoring.early_evaluation_episodes if early else None
    return min(scoring.evaluation_episodes, most or scoring.evaluation_episodes)


def known_chance(lineage: Lineage, generation: Generation, scores: Record) -> float | None:
    """The best success of a deaf listener on the generation's kinds, unless its `scores` refute that."""
    if generation.train_kinds is None:
        return None
    seen = scores["seen"]
    return unrefuted(lineage.scenario.chance(generation.train_kinds), seen["baseline"], seen["episodes"])


def conditions(lineage: Lineage, generation: Generation) -> dict[str, Draw]:
    """The episodes of each condition that applies."""
    seen = Draw(only=_hashable(generation.train_kinds))
    draws = {"seen": seen, "all": Draw()} if lineage.talk else {"seen": seen}
    if lineage.scenario.can_score_withheld and (held_out := _hashable(generation.held_out_kinds)):
        draws |= {
            "held_out": Draw(targets=held_out, hard=False),
            "held_out_hard": Draw(targets=held_out, hard=True),
        }
    if lineage.never_seen:
        draws["never_seen"] = Draw(targets=tuple(lineage.never_seen))
    if generation.teacher:
        draws["with_teacher"] = seen
    return {name: draw for name, draw in draws.items() if lineage.scenario.has_hard_draws or not draw.hard}


def score(
    lineage: Lineage,
    generation: Generation,
    episodes: int,
    sampled: bool = False,
    transcribe: Callable[[str, Interaction], None] | None = None,
) -> tuple[Record, list[list[Word]]]:
    """Each condition's score, or None, and each member's listed words. `transcribe` gets the episodes.

    A score's baseline is the success in the same episodes, with each message taken from another.
    `scrambled` is the whole score of those episodes for `seen`.
    A population's score is the mean over its graph's edges.
    """
    scenario, draws = lineage.scenario, conditions(lineage, generation)
    scores: Record = dict.fromkeys(CONDITIONS)
    among_members = scenario.seats.in_pairs(lineage.population.spread(generation.number, episodes))
    for name, draw in draws.items():
        seating = scenario.seats.paired(episodes) if name == "with_teacher" else among_members
        played = scenario.play(generation.agents, seating, draw, sampled)
        versions = {name: played}
        if lineage.talk:
            versions["scrambled"] = scenario.play(generation.agents, seating, draw, sampled, played)
        if generation.others and lineage.talk:
            versions = {key: _between_members(each, seating) for key, each in versions.items()}
        baseline = _success(versions["scrambled"]) if lineage.talk else None
        for kept in versions if name == "seen" else [name]:
            scores[kept] = _summarise(versions[kept], lineage.talk) | {
                "episodes": episodes,
                "baseline": baseline,
            }
            if transcribe and lineage.talk and not (lineage.settings.chain.has_links and baseline is None):
                transcribe(kept, versions[kept])
        del played, versions  # so that only one condition's are held at a time
    if lineage.talk is None:
        return scores, []
    samples = {
        name: scenario.listing.sample(draw.targets or draw.only or scenario.listing.kinds)
        for name, draw in draws.items()
    }
    samples["scrambled"] = samples["seen"]
    kinds = sorted(set(scenario.listing.kinds).union(*samples.values()))
    languages = [scenario.speak(member, kinds) for member in generation.members]
    for name, share in _decoded(lineage, generation, kinds, languages, samples).items():
        scores[name]["decoded"] = share
    listed = np.searchsorted(kinds, scenario.listing.kinds)
    return scores, [[words[place] for place in listed] for words in languages]


def _hashable(kinds: Collection[int] | None) -> Collection[int] | None:
    return tuple(kinds) if isinstance(kinds, list) else kinds


def _between_members(played: Interaction, seating: Tensor) -> Interaction:
    """The rows in which two members meet. With over two seats, a member also hears itself."""
    speakers, listeners = players_of(played, seating)
    played = played.replace(columns=played.columns | {"guide_member": speakers, "mover_member": listeners})
    return played[meet] if (meet := speakers != listeners).any() else played


def _success(played: Interaction) -> float | None:
    return None if played.success.isnan().all() else _mean(played.success.nan_to_num())


def _mean(values: Tensor) -> float:
    return float(values.numpy().mean(dtype=np.float64))


def _summarise(played: Interaction, talk: Talk | None) -> Record:
    found: Record = dict.fromkeys(SCORES)
    found["success"] = _success(played)
    found["return"], found["last_reward"] = _mean(played.reward), _mean(played.last_reward)
    if talk:
        words = played.words.numpy()
        symbols = words[words != NO_SYMBOL]
        found["symbols"] = float((symbols != talk.silence).sum() / len(words))
        found["distinct_symbols"] = len(np.unique(symbols))
    return found | played.scores


def _decoded(
    lineage: Lineage,
    generation: Generation,
    kinds: list[int],
    languages: list[list[Word]],
    samples: dict[str, list[int]],
) -> dict[str, float]:
    """The share of each condition's sample that is picked out of all kinds, from the words for `kinds`."""
    scenario, weights = lineage.scenario, lineage.population.weights(generation.number)
    meant, shares = scenario.identify(np.array(kinds)), {}
    if (understood := _understood(scenario, generation.members, languages, weights)) is None:
        return {}
    for condition, sample in samples.items():
        places, taken, often = np.searchsorted(kinds, sample), understood, weights.T[weights.T > 0]
        if condition == "with_teacher" and (teacher := generation.teacher):
            both = [*languages, scenario.speak(teacher, kinds)]
            taken, often = (
                np.asarray(_understood(scenario, generation.agents, both, 1 - np.eye(2))),
                np.ones(2),
            )
        if condition == "scrambled":  # each word is as likely to be heard as any other
            ordered = np.sort(meant[places])
            fits = ordered.searchsorted(taken[:, places], "right") - ordered.searchsorted(taken[:, places])
            rates = fits.sum(1) / len(places) ** 2
        else:
            rates = (taken[:, places] == meant[places]).mean(1)
        shares[condition] = float(np.average(rates, weights=often).clip(0, 1))
    return shares


def _understood(
    scenario: Scenario, agents: list[Agent], languages: list[list[Word]], weights: np.ndarray
) -> np.ndarray | None:
    """[pairs, kinds]: what each listener in turn takes the words of each speaker that it meets for."""
    rows = []
    for listener, often in zip(agents, weights.T, strict=True):
        heard = [words for words, weight in zip(languages, often, strict=True) if weight]
        distinct = list(dict.fromkeys(word for words in heard for word in words))
        if (taken := scenario.decode(listener, distinct)) is None:
            return None
        reading = dict(zip(distinct, scenario.identify(taken).tolist(), strict=True))
        rows += [[reading[word] for word in words] for words in heard]
    return np.array(rows)
