"""What the report of a dialogue adds: sample episodes, the worth of each turn, and the protocol."""

from typing import Any

import pandas as pd

from analysis.core.ordering import natural_order
from analysis.core.spelling import named
from analysis.metrics.chance import clearly_above
from analysis.metrics.protocols import ASKS, COVERS
from analysis.report.tables import listed
from analysis.runs.dialogues import Dialogue
from analysis.runs.run import Run, dialogue_answers, names_of

_SAMPLES, _QUESTIONS, _REPLIES, _VALUES = 8, 24, 48, 4  # the most that are shown
_RARE = 0.005  # of a turn's episodes


def dialogue_part(run: Run) -> dict[str, Any] | None:
    """Of the last generation. None if the game is no dialogue."""
    if dialogue_answers(run) is None:
        return None
    dialogue = run.dialogue()
    questions, replies = _questions(dialogue), _replies(dialogue)
    return {
        "findings": _findings(dialogue.effects),
        "samples": _samples(run, dialogue),
        "effects": _effects(dialogue.effects),
        "success": dialogue.effects["success"].iloc[0],
        "questions": questions[:_QUESTIONS],
        "replies": replies[:_REPLIES],
        "is_cut": len(questions) > _QUESTIONS or len(replies) > _REPLIES,
        "asks": f"{ASKS:.0%}",
        "covers": f"{COVERS:.0%}",
    }


def _findings(effects: pd.DataFrame) -> list[str]:
    sentences = []
    for each in effects[effects["turn"] == 0].itertuples():
        matters = clearly_above(each.success, each.scrambled, each.episodes)
        verdict = "matters" if matters else "makes no clear difference to success"
        sentences.append(
            f"What {each.speaker} says to {each.listener} {verdict}: scrambling it takes success from "
            f"{each.success:.0%} to {each.scrambled:.0%}."
        )
    if ignored := _ignored_turns(effects):
        sentences.append(f"What is said in turn{'s' * (len(ignored) > 1)} {listed(ignored)} is ignored.")
    return sentences


def _ignored_turns(effects: pd.DataFrame) -> list[int]:
    return effects.loc[(effects["turn"] > 0) & (effects["influence"] == 0), "turn"].tolist()


def _effects(effects: pd.DataFrame) -> pd.DataFrame:
    headings = [
        f"{f'Turn {each.turn}' if each.turn else 'Every turn'}: {each.speaker} to {each.listener}"
        for each in effects.itertuples()
    ]
    titles = {"scrambled": "Success if scrambled", "influence": "Causal influence (bits)"}
    return effects[list(titles)].rename(columns=titles).set_axis(headings)


def _samples(run: Run, dialogue: Dialogue) -> pd.DataFrame:
    """The first episodes about all kinds, whether they were won or not."""
    episodes = run.episodes(condition="all").drop_duplicates("episode").head(_SAMPLES)
    turns, rows = dialogue.turns("all").groupby("episode"), []
    for episode in episodes.to_dict("records"):
        own = (
            turns.get_group(episode["episode"]).to_dict("records")
            if episode["episode"] in turns.groups
            else []
        )
        row = {f"Context of {turn['speaker']}": turn["context"] for turn in own if turn["context"]}
        row |= {f"{turn['turn']}. {turn['speaker']}": turn["word"] for turn in own}
        if "answer" in episode:
            row["Answer"] = named(dialogue_answers(run) or [], episode["answer"])
        rows.append(row | {"Result": "right" if episode["success"] else "wrong"})
    return pd.DataFrame(rows, names_of(run, episodes["target"])).fillna("")


def _questions(dialogue: Dialogue) -> pd.DataFrame:
    common = dialogue.questions[dialogue.questions["share"] >= _RARE]
    asked = common["asks_about"].map(lambda each: listed(each) if each else "nothing clear")
    columns = {
        "Question": common["question"],
        "Share": [f"{share:.0%}" for share in common["share"]],
        "Asks about": asked.mask(
            common["turn"].isin(_ignored_turns(dialogue.effects)), "nothing: it is ignored"
        ),
    }
    if common["contexts"].map(bool).any():
        columns["Usual in the contexts"] = ["; ".join(each) for each in common["contexts"]]
    return pd.DataFrame(columns).set_index(common["turn"])


def _replies(dialogue: Dialogue) -> pd.DataFrame:
    """A reply that means the same in several turns has one row. Only the commonest are kept."""
    table = dialogue.replies.assign(means=[_meaning(each) for each in dialogue.replies["means"]])
    if (table := table[table["share"] >= _RARE]).empty:
        return table
    groups = table.groupby(["question", "reply", "means"], as_index=False)
    merged = groups.agg(turn=("turn", lambda turns: listed(list(turns))), share=("share", "max"))
    shown = merged.nlargest(_REPLIES + 1, "share")  # one more, which tells that the table is cut
    keys = shown[["turn", "question", "reply"]].agg(" / ".join, axis=1)
    merged = shown.loc[sorted(shown.index, key=lambda row: natural_order(keys[row]))]
    titles = {"question": "After the question", "reply": "The reply", "means": "Means"}
    return merged.set_index("turn")[list(titles)].rename(columns=titles)


def _meaning(means: dict[str, tuple[str, ...]]) -> str:
    parts = (
        f"{name} is {' or '.join(values) if len(values) <= _VALUES else f'one of {len(values)} values'}"
        for name, values in means.items()
    )
    return "; ".join(parts) or "nothing clear"
