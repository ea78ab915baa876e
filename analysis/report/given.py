"""What a report and a paper's methods say of a given language, and of a chain of links."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import pandas as pd

from analysis import figures
from analysis.core.stored import READY_MADE, WEAK_LOOK_UP
from analysis.report.embedding import figure_address
from analysis.report.tables import listed
from analysis.runs.run import Run, link_arguments, link_names, taught_counts
from analysis.runs.study import Study, measure_values, of_lineages

_HEADINGS = {
    "language_score": "Language score",
    "language_score_before_play": "Language score, before play",
    "taught_language_score": "On what the first was taught",
    "taught_language_score_before_play": "On that, before play",
    "lesson_recall": "Recall of its own lesson",
    "unanswered": "Meanings without a word",
    "unpicked": "Words for which it picked no meaning",
    "look_up": "Look-up test",
    "round_success": "Success in its last round",
}


def given_part(run: Run, generations: list[int]) -> dict[str, Any] | None:
    """The figure and the table of how the `generations` kept the given language. None without one."""
    if not run.settings.get("language"):
        return None
    table = run.generations.loc[generations, list(_HEADINGS)].rename(columns=_HEADINGS).T.dropna(how="all")
    if links := link_names(run):
        table = pd.concat([pd.DataFrame([links], ["Link"])[generations], table])
    return {"name": _language(run.settings), "figure": figure_address(figures.drift(run)), "table": table}


def given_rows(run: Run) -> dict[str, tuple[str, str]]:
    """The row of a report's opening table, with what to compare it with."""
    first, last = (run.generations.iloc[end] for end in (0, -1))
    if pd.isna(last["language_score"]):
        return {}
    if link_names(run):
        start = f"{first['language_score']:.2f} in generation 1" * (len(run.generations) > 1)
    else:
        start = f"{first['language_score_before_play']:.2f} before any play"
    return {"Language score": (f"{last['language_score']:.2f}", start)}


def given_caveats(run: Run) -> list[str]:
    """What the agents were told of a language."""
    if not (counts := taught_counts(run)):
        return []
    settings, taught = run.settings, ", for {} of its {} meanings".format(*counts) * (counts[0] < counts[1])
    sentences = [f"The first generation was taught {_language(settings)}{taught}."]
    if settings.get("has_links"):
        sentences.append("Each later one was taught its predecessor's words. A link is never rewarded.")
    if settings.get("supervision"):
        every = settings.get("supervision_every", 1)
        sentences.append(
            f"In play, a loss of weight {settings['supervision']} kept speakers to those words"
            + f", in one update of every {every}" * (every > 1)
            + "."
        )
    return sentences


def link_cautions(source: Run | Study) -> list[str]:
    """Why the links of a run, or of a study's conditions, may not be read as learners."""
    names = ("look_up", "unanswered", "unpicked")
    if isinstance(source, Run):
        return _cautions(*(source.generations[name] for name in names))
    if not of_lineages(source):
        return []
    found = {name: measure_values(source, name) for name in names}
    return [
        f"In {condition}: {sentence}"
        for condition, rows in found["look_up"].groupby("condition", sort=False).groups.items()
        for sentence in _cautions(*(found[name][name][rows] for name in names))
    ]


def _cautions(look_up: pd.Series, unanswered: pd.Series, unpicked: pd.Series) -> list[str]:
    weak = (
        f"The language model gave only {look_up.mean():.0%} of the words that stood in its prompt, so it is "
        "too weak to be read as a learner."
    )
    silent = (
        f"Links gave no word for {unanswered.mean():.1%} of the meanings. Those were not handed on, and the "
        "measures count them as saying nothing."
    )
    undecided = (
        f"As listeners, links picked no meaning for {unpicked.mean():.1%} of their words. Success counts "
        "those as failures, so it may understate the language."
    )
    holds = {weak: look_up.mean() < WEAK_LOOK_UP, silent: unanswered.max() > 0, undecided: unpicked.max() > 0}
    return [sentence for sentence in holds if holds[sentence]]


def link_methods(run: Run) -> list[str]:
    """The sentences of a paper's methods on a chain's links and their lessons."""
    settings, names = run.settings, list(dict.fromkeys(link_names(run).values()))
    texts = {
        name: ", ".join(f"{key} = {value}" for key, value in own.items() if value is not None)
        for name, own in link_arguments(run).items()
    }
    described = [f"{name} ({texts[name]})" if name in texts else name for name in names]
    shown = f"{settings['taught_kinds']} of its" if settings.get("taught_kinds") else "its"
    return [
        f"There were {len(run.generations)} generations, each a new link: {listed(described)}"
        f"{' in turn' * (len(names) > 1)}.",
        f"A link was shown the words for {shown} training meanings, and then gave a word for every meaning.",
        *["Homonyms were dropped from lessons."] * bool(settings.get("drop_homonyms")),
    ]


def _language(settings: Mapping[str, Any]) -> str:
    name = str(settings["language"])
    if name not in READY_MADE:
        return f"the language in {PurePath(name).name}"
    exceptions = (settings.get("language_args") or {}).get("exceptions")
    return f"a {name} language" + (
        f", in which a share of {exceptions} were exceptions" if exceptions else ""
    )
