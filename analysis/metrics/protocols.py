"""What a dialogue's questions ask, and what its replies mean given their questions.

Both come from `exchanges`: a row for each time that a speaker who knows the meaning spoke. Its columns are
the `turn` of that `reply`, the `question` that the speaker had just heard, if any, the `question_turn`, and
the `context` of whoever asked. `meanings` has the same index, and a column for each attribute.
"""

import pandas as pd
from scipy.special import bdtrc

from analysis.metrics.information import entropy
from analysis.metrics.sampled import information_above_chance

ASKS = 0.25  # A question asks about an attribute if the replies to it give this share of its information.
COVERS = 0.9  # of a reply's episodes, which must have the values that it is said to mean
_BY_CHANCE = 0.001  # the most likely that a stated meaning may be for a reply that means nothing
_USUAL = 0.5  # A question is the usual one in a context if it has over this share of that context's episodes.


def questions(exchanges: pd.DataFrame, meanings: pd.DataFrame) -> pd.DataFrame:
    """A row for each `turn` and `question`: its `share` there, what it `asks_about`, and its `contexts`."""
    rows = []
    for turn, of_turn in exchanges[exchanges["question_turn"] > 0].groupby("question_turn"):
        by_context = pd.crosstab(of_turn["context"], of_turn["question"], normalize="index")
        for question, own in of_turn.groupby("question"):
            told = (name for name, values in meanings.loc[own.index].items() if _tells(own["reply"], values))
            usual = tuple(each for each in by_context.index[by_context[question] > _USUAL] if each)
            rows.append((turn, question, len(own) / len(of_turn), tuple(told), usual))
    table = pd.DataFrame(rows, columns=["turn", "question", "share", "asks_about", "contexts"])
    return table.sort_values(["turn", "share"], ascending=[True, False], kind="stable", ignore_index=True)


def replies(exchanges: pd.DataFrame, meanings: pd.DataFrame) -> pd.DataFrame:
    """A row for each `turn`, `question` and `reply`: its `share` of that turn, and what it `means`.

    That is a dict from attributes to the values that the reply leaves open, of those that the question did.
    """
    rows, counts = [], exchanges["turn"].value_counts()
    for (turn, question), asked in exchanges.groupby(["turn", "question"]):
        before = {name: each.value_counts(normalize=True) for name, each in meanings.loc[asked.index].items()}
        for reply, own in asked.groupby("reply"):
            found = {
                name: _values_meant(each, before[name]) for name, each in meanings.loc[own.index].items()
            }
            means = {name: values for name, values in found.items() if values}
            rows.append((turn, question, reply, len(own) / counts[turn], means))
    return pd.DataFrame(rows, columns=["turn", "question", "reply", "share", "means"])


def _tells(said: pd.Series, values: pd.Series) -> bool:
    """Whether the replies that were `said` give enough of an attribute's information, and not by chance."""
    before = values.value_counts(normalize=True)
    is_sure = any(_values_meant(own, before) for _, own in values.groupby(said))
    return is_sure and information_above_chance(list(zip(said, values, strict=True)), entropy(values)) >= ASKS


def _values_meant(values: pd.Series, before: pd.Series) -> tuple[str, ...]:
    """The fewest that cover the `values` of a reply's episodes, unless their shares `before` explain it."""
    counts = values.value_counts()
    kept = counts[counts.cumsum() - counts < COVERS * len(values)]
    expected = min(1.0, before[kept.index].sum())
    is_news = expected <= 0.8 and bdtrc(kept.sum() - 1, len(values), expected) < _BY_CHANCE
    return tuple(sorted(kept.index)) if is_news else ()
