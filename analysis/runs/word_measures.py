"""The measures that no run stores, because its stored words and episodes give them at any time."""

import re
from collections.abc import Callable, Sequence

import pandas as pd

from analysis.metrics.concepts import context_independence
from analysis.metrics.influence import instantaneous_coordination, speaker_consistency
from analysis.metrics.information import ambiguity, attribute_information, message_entropy
from analysis.metrics.words import message_length
from analysis.runs.run import EPISODE_ROWS, Run, first_episodes, languages, meanings_of

OF_WORDS = ("distinct_words", "word_length", "word_entropy", "ambiguity", "context_independence")
OF_MOVES = ("speaker_consistency", "instantaneous_coordination")
GRAMMAR = "grammar_coverage"
BITS = "bits_on_attribute_"  # and its number, from 1

Values = dict[int, dict[str, float]]  # by generation and measure


def is_word_measure(name: str) -> bool:
    return name in (*OF_WORDS, *OF_MOVES, GRAMMAR) or bool(re.fullmatch(rf"{BITS}[1-9][0-9]?", name))


def of_words(run: Run, words: Sequence[tuple[int, ...]]) -> dict[str, float]:
    """The measures of one agent's `words` for the run's kinds."""
    meanings = meanings_of(run)
    return {
        "distinct_words": len(set(words)),
        "word_length": message_length(words, run.silence),
        "word_entropy": message_entropy(words),
        **{f"{BITS}{n}": bits for n, bits in enumerate(attribute_information(meanings, words), 1)},
        "ambiguity": ambiguity(meanings, words),
        "context_independence": context_independence(meanings, words, run.silence),
    }


def of_moves(episodes: pd.DataFrame) -> dict[str, float]:
    """How a walking game's symbols go with its moves. Empty for the `episodes` of another game."""
    if "moves" not in episodes:
        return {}
    # A row holds a guide's symbols. That guide's own moves are in the row where it is the mover.
    own_moves = episodes[["episode", "mover", "moves"]].set_axis(["episode", "guide", "own_moves"], axis=1)
    rows = episodes.merge(own_moves)
    said, moved, own = (rows[column].tolist() for column in ("symbols", "moves", "own_moves"))
    if not said:
        return {}
    window = min(len(said[0]), len(moved[0]))
    # The last symbol of a speech window is answered one step after it. The padding itself is never paired.
    answered = min(window + 1, len(moved[0]))
    return {
        "speaker_consistency": speaker_consistency(
            [symbols[:window] for symbols in said], [moves[:window] for moves in own]
        ),
        "instantaneous_coordination": instantaneous_coordination(
            [(*symbols, None)[:answered] for symbols in said], [moves[:answered] for moves in moved]
        ),
    }


def words_by_generation(run: Run) -> Values:
    """`of_words` in every generation, as means over a population's members."""
    known: dict[tuple, dict[str, float]] = {}  # a settled language is measured once
    values = {}
    for number in run.generations.index:
        members = list(map(tuple, languages(run, number)))
        found = [known.get(words) or known.setdefault(words, of_words(run, words)) for words in members]
        values[number] = found[0] if len(found) == 1 else pd.DataFrame(found).mean().to_dict()
    return values


def last_moves(run: Run) -> Values:
    """`of_moves` in the last generation alone, since episodes are slow to read."""
    walks = run.settings.get("landmarks")
    return {len(run.generations): of_moves(first_episodes(run, None, EPISODE_ROWS))} if walks else {}


def last_grammar(run: Run) -> Values:
    """The share of the first member's last words that its best rule says. The search is slow."""
    return {len(run.generations): {GRAMMAR: run.grammar().coverage}} if run.kinds.shape[1] > 1 else {}


MEASURERS = (words_by_generation, last_grammar, last_moves)


def measurer_of(measure: str) -> Callable[[Run], Values]:
    return last_grammar if measure == GRAMMAR else last_moves if measure in OF_MOVES else words_by_generation
