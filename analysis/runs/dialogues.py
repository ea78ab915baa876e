"""One generation's stored dialogues as pandas tables. docs/dialogue.md lists their columns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from analysis.core.errors import check_choice
from analysis.core.spelling import named
from analysis.core.stored import CONDITIONS, reading, require
from analysis.metrics import protocols
from analysis.runs import run_files


@dataclass(frozen=True, eq=False)
class Dialogue:
    """What was said in each turn, what each turn was worth, and what it meant. `Run.dialogue` gives one."""

    _game: run_files.Game
    _kinds: pd.DataFrame
    _path: Callable[[str], Path]  # of a transcript, by the end of its name
    _spell: Callable[[tuple[int, ...]], str]
    _episodes: Callable[[str], pd.DataFrame]  # of a condition

    def turns(self, condition: str | None = None) -> pd.DataFrame:
        """A row for each message of each scored episode, in one `condition` or in all of them."""
        if condition is None:
            return self._turns.copy()
        check_choice("condition", condition, CONDITIONS)
        return self._turns[self._turns["condition"] == condition].reset_index(drop=True)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """A row for each direction and for each turn: the success with it `scrambled`, and its `influence`.

        A direction's `turn` is 0. `success` is that of the same episodes with nothing scrambled.
        """
        with reading(path := self._path("dialogue.json")):
            stored = run_files.read_document(path, run_files.TurnEffects)
            require(len(stored.turns) == len(self._game.turns))
        rows = [{"turn": 0} | each.model_dump() for each in stored.directions]
        for number, (turn, own) in enumerate(zip(self._game.turns, stored.turns, strict=True), 1):
            rows.append(
                {"turn": number, "speaker": turn.speaker, "listener": turn.listener} | own.model_dump()
            )
        table = pd.DataFrame(rows).assign(success=stored.success, episodes=stored.episodes)
        return table[["speaker", "listener", "turn", "success", "scrambled", "influence", "episodes"]]

    @cached_property
    def questions(self) -> pd.DataFrame:
        """A row for each question of each turn, with what it asks about. See `protocols.questions`."""
        return protocols.questions(*self._exchanges)

    @cached_property
    def replies(self) -> pd.DataFrame:
        """A row for each reply to each question, with what it means. See `protocols.replies`."""
        return protocols.replies(*self._exchanges)

    @cached_property
    def _turns(self) -> pd.DataFrame:
        table = run_files.read_turns(self._path("turns.csv.gz"), self._game)
        turns = [self._game.turns[number - 1] for number in table["turn"]]
        table.insert(3, "speaker", [turn.speaker for turn in turns])
        table.insert(4, "listener", [turn.listener for turn in turns])
        table["context"] = [
            named(turn.context, own) for turn, own in zip(turns, table["context"], strict=True)
        ]
        table["word"] = self._spelt(table["symbols"])
        return table.sort_values(["condition", "episode", "turn"], ignore_index=True)

    @cached_property
    def _exchanges(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The replies about seen kinds, each with the question that was last heard, and their meanings."""
        turns, episodes = self.turns("seen"), self._episodes("seen")
        if "guide_member" in episodes:  # each member of a population may have its own protocol
            turns = turns[turns["episode"].isin(episodes.loc[episodes["guide_member"] == 0, "episode"])]
        informed = [number for number, turn in enumerate(self._game.turns, 1) if turn.knows_meaning]
        said = turns[turns["turn"].isin(informed) & turns["target"].isin(self._kinds.index)]
        heard = turns[["episode", "listener", "turn", "context"]].assign(
            question=self._spelt(turns["heard"]), question_turn=turns["turn"]
        )
        pairs = pd.merge_asof(
            said[["episode", "speaker", "turn", "target", "word"]].sort_values("turn"),
            heard.rename(columns={"listener": "speaker"}).sort_values("turn"),
            on="turn",
            by=["episode", "speaker"],
            allow_exact_matches=False,
        )
        pairs = pairs.fillna({"question": "", "context": "", "question_turn": 0}).astype(
            {"question_turn": int}
        )
        return pairs.rename(columns={"word": "reply"}), self._kinds.loc[pairs["target"]].set_index(
            pairs.index
        )

    def _spelt(self, words: pd.Series) -> pd.Series:
        spellings = {word: self._spell(word) for word in set(words)}
        return pd.Series([spellings[word] for word in words], words.index, dtype=str)
