"""A language model as a link. It is never trained: what it has learnt is a vocabulary in its prompt."""

import json
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field, validate_call

from analysis.core.stored import WEAK_LOOK_UP, write_atomically
from experiment.links.chat_server import ChatServer
from experiment.links.game import LinkGame, Meaning, Word
from experiment.links.local_model import LocalModel
from experiment.links.prompts import Line, Prompts, read_templates
from experiment.links.requests import Requests

_LOOKED_UP = 20  # words, at most
_CANDIDATES = 4  # in rounds


class LanguageModel:
    """A link that asks a local model, or one on a chat server. docs/links.md describes the arguments."""

    @validate_call
    def __init__(
        self,
        game: Any,
        model: str = "HuggingFaceTB/SmolLM2-360M-Instruct",
        server: str | bool = False,
        request: dict[str, Any] | None = None,
        prompt: str | dict[str, Any] | None = None,
        leave_out: bool = False,
        rounds: Annotated[int, Field(ge=0, le=1000)] = 0,
        listens: bool = True,
    ) -> None:
        self._game: LinkGame = game
        self._leave_out, self._rounds, self._vocabulary = leave_out, rounds, list[Line]()
        # A run keeps the prompt that it began with.
        self._kept = game.folder / "prompt.toml"
        self._templates = read_templates(str(self._kept) if self._kept.exists() else prompt)
        how = model, game, Prompts(self._templates, game), self._reply
        self._model = ChatServer(*how, server, request) if server else LocalModel(*how, request)
        if not listens:
            self.listen = None  # type: ignore[assignment, method-assign]

    def requests(self, taught: int) -> int:
        """The most requests of a generation with so many `taught` words, if no reply is asked again."""
        count, looked_up = len(self._game.meanings), min(taught, _LOOKED_UP) * self._game.is_first
        in_rounds = 2 * taught * (1 + self._rounds * (1 + self._model.requests_to_pick(_CANDIDATES)))
        return looked_up + in_rounds * bool(self._rounds) + count * (1 + (self.listen is not None))

    def learn(self, meanings: Sequence[Meaning], words: Sequence[Word]) -> None:
        self._vocabulary = list(map(Line, meanings, words))
        if self._game.is_first:
            self._test_look_up(list(dict.fromkeys(meanings)))
        if self._rounds:
            self._vocabulary = self._communicate()

    def speak(self, meanings: Sequence[Meaning]) -> list[Word | None]:
        if self._leave_out:
            return [self._model.say(self._without(self._vocabulary, [each]), each) for each in meanings]
        return [self._model.say(self._vocabulary, each) for each in meanings]

    def listen(self, words: Sequence[Word], candidates: Sequence[Meaning]) -> np.ndarray:
        return self._model.interpret(self._vocabulary, words, candidates)

    def _test_look_up(self, meanings: list[Meaning]) -> None:
        """Can it give a word that stands in its prompt? The words are random, so none can be guessed."""
        game = self._game
        words = game.rng.choice(game.symbols, (len(meanings), game.length)).tolist()
        vocabulary = list(map(Line, meanings, map(tuple, words)))
        asked = [vocabulary[place] for place in game.rng.permutation(len(vocabulary))[:_LOOKED_UP]]
        right = sum(self._model.say(vocabulary, line.meaning) == line.word for line in asked)
        game.figures["look_up"] = right / len(asked)
        if right < WEAK_LOOK_UP * len(asked):
            warnings.warn(
                f"The model gave only {right} of {len(asked)} words that stood in its prompt. It is too "
                "weak to be read as a learner, since the language also changes by its failures to read.",
                stacklevel=1,
            )

    def _communicate(self) -> list[Line]:
        """Rounds between two of them (Kouwenhoven et al., 2025). Returns the first one's vocabulary."""
        meanings = list(dict.fromkeys(line.meaning for line in self._vocabulary))
        rng, pair = self._game.rng, []
        for _ in range(2):  # each begins with the words that it recalls
            shown = self._without(self._vocabulary, [])
            recalled = {each: self._model.say(shown, each) for each in meanings}
            pair.append({each: Line(each, word, False) for each, word in recalled.items() if word})
        for _ in range(self._rounds):
            orders = rng.permutation(len(meanings)), rng.permutation(len(meanings))
            successes = [
                self._turn(pair[speaker], pair[1 - speaker], meanings[place], meanings)
                for places in zip(*orders, strict=True)
                for speaker, place in enumerate(places)
            ]
            self._game.figures["round_success"] = float(np.mean(successes))
        return list(pair[0].values())

    def _turn(
        self,
        speaker: dict[Meaning, Line],
        listener: dict[Meaning, Line],
        target: Meaning,
        taught: list[Meaning],
    ) -> bool:
        """One says a word without seeing its own, and the other picks. Both then keep that word."""
        rng, others = self._game.rng, [meaning for meaning in taught if meaning != target]
        offered = [target, *(others[place] for place in rng.permutation(len(others))[: _CANDIDATES - 1])]
        candidates = [offered[place] for place in rng.permutation(len(offered))]
        if (word := self._model.say(self._without(list(speaker.values()), [target]), target)) is None:
            return False
        # If only the target's line were missing, that would give it away.
        [scores] = self._model.interpret(
            self._without(list(listener.values()), candidates), [word], candidates
        )
        success = bool(np.isfinite(scores.max()) and candidates[scores.argmax()] == target)
        speaker[target] = listener[target] = Line(target, word, success)
        return success

    def _without(self, vocabulary: Sequence[Line], meanings: Sequence[Meaning]) -> list[Line]:
        """The other lines, in a new order."""
        shuffled = (vocabulary[place] for place in self._game.rng.permutation(len(vocabulary)))
        return [line for line in shuffled if line.meaning not in meanings]

    def _reply(self, request: dict[str, Any], ask: Any) -> Any:
        return self._requests.reply(request, ask)

    @cached_property
    def _requests(self) -> Requests:
        requests = Requests(self._game.path("requests.jsonl"))
        if not self._kept.exists():
            entries = (
                f"{name} = {json.dumps(text, ensure_ascii=False)}\n" for name, text in self._templates.items()
            )
            write_atomically(self._kept, "".join(entries).encode())
        return requests
