"""A model on any server that speaks OpenAI's chat protocol, which says and hears a link's words."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from analysis.core.errors import InputError
from experiment.links.game import LinkGame, Meaning, Word
from experiment.links.prompts import Line, Messages, Prompts
from scenarios.core.extras import need_extra

KEY, ADDRESS = "OPENAI_API_KEY", "OPENAI_BASE_URL"
TRIES = 3  # at a reply that can be read
_RETRIES = 5  # by the client, after a rate limit, a server's error or a lost connection
_REQUEST = {"temperature": 0, "max_tokens": 64}
_OUR_FIELDS = {"model", "messages", "stream", "n"}
_KEEPERS = ("api.openai.com", "localhost", "127.0.0.1", "::1")  # the hosts that may have the key unasked
_PLAIN_ADDRESS = re.compile(r"https?://([\w.-]+|\[::1\])(:\d{1,5})?(/[^\s?#]*)?")
_NON_ANSWERS = {"no", "not", "none", "null", "unknown", "sorry", "cannot"}
_KEPT = "Every reply so far is stored, and --resume goes on from there."


class ChatServer:
    """`reply(request, ask)` gives a stored reply, or else stores what `ask` gives."""

    def __init__(
        self,
        name: str,
        game: LinkGame,
        prompts: Prompts,
        reply: Callable[..., Any],
        server: str | bool,
        request: dict[str, Any] | None,
    ) -> None:
        need_extra("chat", "openai")
        self._name, self._game, self._prompts, self._reply = name, game, prompts, reply
        self._fields = {
            key: value for key, value in (_REQUEST | (request or {})).items() if value is not None
        }
        for field in self._fields.keys() & _OUR_FIELDS:
            raise InputError(f"A link sets the request's {field} itself. Leave it out.")
        self._address = server if isinstance(server, str) else os.environ.get(ADDRESS) or None
        if isinstance(server, str) and not _PLAIN_ADDRESS.fullmatch(server):
            raise InputError(
                "Give the server as an address such as http://localhost:8080/v1, without a password or a "
                f"query, since the run stores it. The key goes in {KEY}."
            )
        # A settings file or a run from somebody else must not choose who gets the key.
        is_trusted = server is True or urlsplit(self._address or "").hostname in _KEEPERS
        is_confirmed = os.environ.get(ADDRESS, "").rstrip("/") == str(server).rstrip("/")
        self._key = os.environ.get(KEY, "").strip() if is_trusted or is_confirmed else ""

    def say(self, vocabulary: Sequence[Line], meaning: Meaning) -> Word | None:
        """None if the model refuses, or gives no word of the game when it is asked again."""
        opening, closing = self._prompts.around_word(
            meaning, any(each.success is not None for each in vocabulary)
        )
        messages = self._prompts.messages(vocabulary, self._prompts.fill("speak", opening=opening))
        return self._read(
            messages, partial(self._word_in, vocabulary, opening, closing), self._prompts.fill("not_a_word")
        )

    def interpret(
        self, vocabulary: Sequence[Line], words: Sequence[Word], candidates: Sequence[Meaning]
    ) -> np.ndarray:
        """[words, candidates]: 0 for the candidate that it names, if any, and minus infinity for others."""
        scores, count = np.full((len(words), len(candidates)), -np.inf), len(candidates)
        order = self._game.rng.permutation(count)  # so that a liking for a number favours no meaning
        listed = "\n".join(
            f"{n}. {{{self._prompts.meaning(candidates[at])}}}" for n, at in enumerate(order, 1)
        )
        again = self._prompts.fill("not_a_number", count=count)
        for row, word in zip(scores, words, strict=True):
            question = self._prompts.fill("listen", word=self._game.spell(word), candidates=listed)
            if number := self._read(
                self._prompts.messages(vocabulary, question), partial(_number_in, count), again
            ):
                row[order[number - 1]] = 0
        return scores

    def requests_to_pick(self, candidates: int) -> int:
        return 1

    def _read(self, messages: Messages, read: Callable[[str], Any], again: str) -> Any:
        """What `read` finds in the reply. If it finds nothing, the model is told so, and tries `again`."""
        for _ in range(TRIES):
            request = {"model": self._name, "messages": messages, **self._fields}
            reply = self._reply(request, partial(self._ask, messages))
            if reply["refusal"] or reply["finish_reason"] == "content_filter":
                return None
            if found := read(reply["content"]):
                return found
            messages = [
                *messages,
                {"role": "assistant", "content": reply["content"]},
                {"role": "user", "content": again},
            ]
        return None

    def _word_in(self, vocabulary: Sequence[Line], opening: str, closing: str, reply: str) -> Word | None:
        """The word, whether it stands alone, ends the line that was begun, or is all that is quoted."""
        before_word = r"\s*".join(map(re.escape, opening.split()[-2:]))
        texts = re.findall(f"{before_word}(.*?){re.escape(closing[0])}", reply)
        texts = texts or [reply.strip().removesuffix(closing).strip("\"'`*.\n ")]
        if texts[0].lower() in _NON_ANSWERS - {self._game.spell(line.word) for line in vocabulary}:
            return None  # although letters may spell it
        is_spaced = bool(self._game.alphabet.separator)
        for options in texts, re.findall(r'"([^"]+)"', reply) * _is_plain(reply):
            words = {self._game.read(text) for text in options if is_spaced or len(text.split()) == 1}
            if len(words) == 1 and None not in words:
                return words.pop()
        return None

    def _ask(self, messages: Messages) -> dict[str, Any]:
        import openai

        try:
            completion = self._client.chat.completions.create(
                model=self._name, messages=messages, extra_body=self._fields
            )
        except (openai.APIError, ValueError) as error:
            raise InputError(f"{self._hidden(self._explained(error))} {_KEPT}") from None
        choice = next(iter(getattr(completion, "choices", None) or ()), None)
        if getattr(choice, "message", None) is None:
            raise InputError(
                f"The server's reply is no chat completion. Check that its address ends as in /v1. {_KEPT}"
            )
        assert choice is not None
        texts = {
            "content": choice.message.content,
            "refusal": choice.message.refusal,
            "finish_reason": choice.finish_reason,
        }
        return {name: self._hidden(str(text or "")) for name, text in texts.items()}

    def _explained(self, error: Exception) -> str:
        import openai

        said = f"It said: {self._hidden(str(error))[:300]!r}."
        if isinstance(error, openai.APIConnectionError):
            return (
                f"The server at {self._client.base_url.host} does not answer. Start it, or check its address."
            )
        if isinstance(error, openai.RateLimitError):
            return f"The server still limits the rate after {_RETRIES} more tries. {said} Wait a while."
        if isinstance(error, openai.AuthenticationError | openai.PermissionDeniedError):
            confirm = f", and {ADDRESS} to this server's address, so that it may be sent there" * (
                not self._key
            )
            return f"The server wants another key. {said} Set {KEY}{confirm}."
        return (
            f"The server cannot answer. {said} Check the server, the model's name and the request's fields."
        )

    def _hidden(self, text: str) -> str:
        """A server may repeat the key. One too short to be a secret, such as "x", could be part of a word."""
        return text.replace(self._key, "(the key)") if len(self._key) >= 8 else text

    @cached_property
    def _client(self) -> Any:
        import openai

        if self._address is None and not self._key:
            raise InputError(f"OpenAI's server needs a key. Set {KEY}, or give server=ADDRESS for another.")
        return openai.OpenAI(base_url=self._address, api_key=self._key or "none", max_retries=_RETRIES)


def _number_in(count: int, reply: str) -> int | None:
    """The number that a `reply` starts with, or else plainly gives, if that is from 1 to `count`."""
    numbers = re.findall(r"^\W*(\d{1,9})\b(?!\s*(?:,|or|and)\s*\d)", reply)
    numbers = numbers or re.findall(r"\d{1,9}", reply) * _is_plain(reply)
    return int(numbers[0]) if len(set(numbers)) == 1 and 1 <= int(numbers[0]) <= count else None


def _is_plain(reply: str) -> bool:
    """Whether it is like "It is 4". A long or negative one may name something without choosing it."""
    words = re.findall(r"[\w']+", re.sub(r'"[^"]*"', "", reply.lower()))
    return (
        len(words) <= 5
        and "{" not in reply
        and not any(w in _NON_ANSWERS or w.endswith("n't") for w in words)
    )
