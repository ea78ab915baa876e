"""The texts that a language model is given as a link. prompt.toml has their templates."""

import json
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import NamedTuple

from analysis.core.errors import InputError
from experiment.core.settings import read_toml
from experiment.links.game import LinkGame, Meaning, Word

DEFAULT_PROMPT = Path(__file__).with_name("prompt.toml")
Messages = list[dict[str, str]]


class Line(NamedTuple):
    meaning: Meaning
    word: Word
    success: bool | None = None  # in rounds, whether the word was understood when it was last used


def read_templates(given: str | dict[str, str] | None) -> dict[str, str]:
    """The default templates, with those of the `given` file or table in their place."""
    defaults = read_toml(DEFAULT_PROMPT)
    own = read_toml(Path(given)) if isinstance(given, str) else given or {}
    for name, text in own.items():
        if name not in defaults or not isinstance(text, str):
            raise InputError(
                f"The prompt cannot have that {name!r}. Give text for any of: {', '.join(defaults)}."
            )
        template, wanted = Template(text), set(Template(defaults[name]).get_identifiers())
        allowed, needed = wanted | {"form"}, wanted - {"form", "count", "success"}
        if not (template.is_valid() and needed <= set(template.get_identifiers()) <= allowed):
            raise InputError(
                f"The prompt's {name} must have {_listed(needed)}, and may have {_listed(allowed)}. "
                "Write any other dollar sign as $$."
            )
    return defaults | own


def _listed(names: set[str]) -> str:
    return ", ".join(f"${name}" for name in sorted(names)) or "no value"


class Prompts:
    def __init__(self, templates: dict[str, str], game: LinkGame) -> None:
        self._templates, self._game = templates, game
        for in_rounds in False, True:
            closing = self.around_word(game.meanings[0], in_rounds)[1]
            if not closing or any(name.startswith(closing[0]) for name in (*game.symbol_names, " ")):
                raise InputError(
                    "In the prompt's lines, $word must be followed by a mark that starts no symbol, "
                    "such as a quote."
                )

    def fill(self, name: str, **values: object) -> str:
        return Template(self._templates[name]).substitute(values, form=self._game.word_form)

    def messages(self, vocabulary: Sequence[Line], question: str = "") -> Messages:
        """Any system message, and the user's: the `vocabulary`, and then the `question`."""
        text = self.fill("vocabulary", lines="\n".join(map(self._line, vocabulary)))
        contents = {"system": self.fill("system"), "user": f"{text}\n\n{question}" if question else text}
        return [{"role": role, "content": content} for role, content in contents.items() if content]

    def around_word(self, meaning: Meaning, in_rounds: bool) -> tuple[str, str]:
        """What comes before and after the word in a `meaning`'s line. In rounds, it is one that succeeds."""
        opening, _, closing = self._line(Line(meaning, (), in_rounds or None), "\0").partition("\0")
        return opening, closing

    def meaning(self, meaning: Meaning) -> str:
        return json.dumps(self._game.describe(meaning), ensure_ascii=False)[1:-1]

    def _line(self, line: Line, word: str | None = None) -> str:
        values = {"meaning": self.meaning(line.meaning), "word": word or self._game.spell(line.word)}
        if line.success is None:
            return self.fill("line", **values)
        return self.fill("line_in_rounds", **values, success=int(line.success))
