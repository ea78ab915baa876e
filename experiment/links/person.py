"""A person as a link. The run writes a lesson, stops, and goes on when it is given the person's answers."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import jinja2
from pydantic import Field, validate_call

from analysis.core.errors import InputError
from analysis.core.stored import write_atomically
from analysis.tables.table import as_table
from analysis.tables.table_files import naming_file, read_sheet
from analysis.tables.values import plain_value
from experiment.links.game import LinkGame, Meaning, Waiting, Word, WrongAnswers

_LESSON, _MEANING, _MESSAGE = "lesson_id", "meaning_id", "message"
_FORMULA_STARTS = ("=", "+", "-", "@")


class Person:
    """The page shows the lesson so many `passes` over. Of the answers, only the words are kept."""

    @validate_call
    def __init__(self, game: Any, passes: Annotated[int, Field(ge=1, le=100)] = 3) -> None:
        self._game: LinkGame = game
        self._passes, self._lesson = passes, list[tuple[Meaning, Word]]()
        self._id = f"run-{game.run_id}-generation-{game.generation}"

    def learn(self, meanings: Sequence[Meaning], words: Sequence[Word]) -> None:
        self._lesson = list(zip(meanings, words, strict=True))

    def speak(self, meanings: Sequence[Meaning]) -> list[Word | None]:
        game = self._game
        if (answers := game.answers or game.folder / f"{self._id}.csv").exists() or game.answers:
            try:
                with naming_file(answers, f"Cannot take the answers in {answers}."):
                    return self._read(answers, len(meanings))
            except InputError as error:
                raise WrongAnswers(f"{error} The run still waits.") from None
        page, lesson, test = self._write(meanings)
        raise Waiting(
            f"Generation {game.generation} waits for a person. Give them {page}, which teaches the language, "
            f"tests it, and saves {answers.name}. For your own software, teach {lesson}, and fill in the "
            f"messages of {test}. Put the answers in {game.folder} under the page's name for them, "
            "or name their file with --answers."
        )

    def _write(self, meanings: Sequence[Meaning]) -> list[Path]:
        """The page, the lesson and the test. The last two are tables."""
        game, names = self._game, list(self._game.attributes)
        taught = [(game.describe(meaning), game.spell(word)) for meaning, word in self._lesson]
        asked = [(game.describe(meanings[n]), str(n)) for n in game.rng.permutation(len(meanings))]
        shown = [taught[n] for _ in range(self._passes) for n in game.rng.permutation(len(taught))]
        data = {
            "id": self._id,
            "columns": [_LESSON, _MEANING, _MESSAGE],
            "lesson": [(list(meaning.items()), word) for meaning, word in shown],
            "test": [(list(meaning.items()), number) for meaning, number in asked],
            "symbols": game.symbol_names,
            "spaced": bool(game.alphabet.separator),
            "lengths": [1 if game.variable_length else game.length, game.length],
        }
        templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
        page = templates.get_template("person.html.jinja")
        lesson = [[*meaning.values(), word] for meaning, word in taught]
        test = [[self._id, number, *meaning.values(), ""] for meaning, number in asked]
        files = {
            "html": page.render(data=data, form=game.word_form, passes=self._passes).encode(),
            "lesson.csv": _table([[*names, _MESSAGE], *lesson]),
            "test.csv": _table([[_LESSON, _MEANING, *names, _MESSAGE], *test]),
        }
        for ending, content in files.items():
            if not game.path(ending).exists():  # the user may have begun to fill it in
                write_atomically(game.path(ending), content)
        return list(map(game.path, files))

    def _read(self, path: Path, count: int) -> list[Word | None]:
        """The word for each of so many meanings, or None where the message is empty."""
        table = as_table(read_sheet(path, _MESSAGE), _MESSAGE)
        for name in _LESSON, _MEANING:  # as a spreadsheet's user may respell them
            if (spaced := name.replace("_", " ")) in table.columns:
                table.columns[name] = table.columns.pop(spaced)
        for name in {_LESSON, _MEANING, _MESSAGE} - table.columns.keys():
            raise InputError(f"It has no column {name}. Keep those of {self._game.path('test.csv')}.")
        others = table.columns.keys() - table.optional - {_LESSON, _MEANING, _MESSAGE, *self._game.attributes}
        for name in sorted(others) if path.resolve().parent == self._game.folder.resolve() else ():
            raise InputError(
                f"Its column {name!r} would stay in the run, and may be about the person. Remove it."
            )
        words: dict[int, Word | None] = {}
        numbers = {str(number): number for number in range(count)}
        columns = (table.columns[name] for name in (_LESSON, _MEANING, _MESSAGE))
        for place, lesson, meaning, message in zip(table.places, *columns, strict=True):
            if plain_value(lesson) != self._id.lower():
                raise InputError(
                    f"{place} is of {lesson[:60]!r}, which is another run or generation. "
                    f"Give the answers to {self._id}."
                )
            if (number := numbers.get(plain_value(meaning))) is None or number in words:
                raise InputError(
                    f"{place} has the {_MEANING} {meaning[:20]!r}. Give each from 0 to {count - 1} once."
                )
            words[number] = self._word(message, place)
        for number in sorted(set(range(count)) - words.keys()):
            raise InputError(f"It lacks the {_MEANING} {number}. Add its row, with or without a message.")
        if not any(words.values()):
            raise InputError("It has no words. Fill in its messages.")
        return [words[number] for number in range(count)]

    def _word(self, message: Any, place: str) -> Word | None:
        text = " ".join(message) if isinstance(message, tuple) else (message or "").strip()
        text = text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text
        if text and not self._game.read(text):
            raise InputError(
                f"{place} has the message {text[:60]!r}, but a word has {self._game.word_form}. "
                "Correct it, or leave it empty if the person gave no word."
            )
        return self._game.read(text)


def _table(rows: Iterable[list[str]]) -> bytes:
    """As CSV, with an apostrophe before any cell that a spreadsheet would take for a formula."""
    text = io.StringIO()
    csv.writer(text).writerows([f"'{c}" if c.startswith(_FORMULA_STARTS) else c for c in row] for row in rows)
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")
