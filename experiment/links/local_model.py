"""A causal model of transformers that says and hears a link's words. Its reply is begun for it."""

import copy
import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any

import numpy as np
import torch

from analysis.core.errors import InputError
from experiment.core.pretrained import load_config, load_language_model, load_tokenizer
from experiment.links.game import LinkGame, Meaning, Word
from experiment.links.prompts import Line, Messages, Prompts

_WORDS_AT_ONCE = 64


class LocalModel:
    """`reply(request, ask)` gives a stored reply, or else stores what `ask` gives."""

    def __init__(
        self, name: str, game: LinkGame, prompts: Prompts, reply: Callable[..., Any], request: object
    ) -> None:
        if request:
            raise InputError(
                "Only a model on a server takes a request. Leave it out, or give server=ADDRESS."
            )
        if _is_seq2seq(name):
            raise InputError(
                f"{name} cannot go on from a prompt. Choose a causal model, such as a chat model."
            )
        self._name, self._game, self._prompts, self._reply = name, game, prompts, reply

    def say(self, vocabulary: Sequence[Line], meaning: Meaning) -> Word | None:
        """Token by token, the likeliest that leaves a word of the game possible."""
        messages, (opening, closing) = self._prompts.messages(vocabulary), self._around(vocabulary, meaning)
        request = {"model": self._name, "messages": messages, "opening": opening}
        return self._game.read(self._reply(request, partial(self._complete, messages, opening, closing[0])))

    def interpret(
        self, vocabulary: Sequence[Line], words: Sequence[Word], candidates: Sequence[Meaning]
    ) -> np.ndarray:
        """[words, candidates]: the log-probability of each word, in each candidate's line."""
        messages, columns = self._prompts.messages(vocabulary), []
        for candidate in candidates:
            opening, closing = self._around(vocabulary, candidate)
            endings = [self._game.spell(word) + closing for word in words]
            request = {"model": self._name, "messages": messages, "opening": opening, "endings": endings}
            columns.append(self._reply(request, partial(self._score, messages, opening, endings)))
        return np.array(columns).T

    def requests_to_pick(self, candidates: int) -> int:
        return candidates

    def _around(self, vocabulary: Sequence[Line], meaning: Meaning) -> tuple[str, str]:
        return self._prompts.around_word(meaning, any(line.success is not None for line in vocabulary))

    @torch.no_grad()
    def _complete(self, messages: Messages, opening: str, mark: str) -> str:
        """The text of a word, which ends at the `mark`. It is empty if no tokens spell one."""
        reader, game, text = _reader(self._name, self._game.device), self._game, ""
        cache, [tokens] = reader.begin(messages, [opening])
        choices = reader.tokens_of("".join(game.symbol_names) + game.alphabet.separator, mark)
        while len(game.read(text) or ()) < game.length:
            logits = reader.logits(tokens, cache)[-1]
            ranked = (
                choices[place] for place in logits[[token for token, _ in choices]].argsort(descending=True)
            )
            token, piece = next((each for each in ranked if self._may_say(text + each[1], mark)), (0, mark))
            text, tokens = text + piece, [token]
            if mark in text:
                break
        return text.partition(mark)[0]

    def _may_say(self, text: str, mark: str) -> bool:
        game, (start, has_ended, _) = self._game, text.partition(mark)
        if has_ended:
            return (word := game.read(start)) is not None and game.spell(word) == start
        names, space = game.symbol_names, game.alphabet.separator
        whole = "|".join(re.escape(name + space) for name in names)
        begun = "|".join(re.escape(name[:end]) for name in names for end in range(len(name) + 1))
        return bool(re.fullmatch(f"(?:{whole}){{0,{game.length - 1}}}(?:{begun})", text))

    @torch.no_grad()
    def _score(self, messages: Messages, opening: str, endings: list[str]) -> list[float]:
        reader = _reader(self._name, self._game.device)
        parts = (endings[start : start + _WORDS_AT_ONCE] for start in range(0, len(endings), _WORDS_AT_ONCE))
        return [score for part in parts for score in reader.log_probs(messages, opening, part)]


class Reader:
    """A loaded model. It keeps what it made of the last messages, since many requests share them."""

    def __init__(self, name: str, device: str) -> None:
        self._name, self._tokenizer = name, load_tokenizer(name)
        self._model = load_language_model(name, "pretrained").to(device).eval()
        self._known: tuple[list[int], Any] = [], None
        self._packs: bool | None = None  # whether endings can share a row, once that has been tried
        self.tokens_of = lru_cache(self._tokens_of)

    def begin(self, messages: Messages, replies: list[str]) -> tuple[Any, list[list[int]]]:
        """A cache that has read the `messages`, and the tokens of each of the `replies` that follow."""
        tokenizer = self._tokenizer
        if is_chat := bool(tokenizer.chat_template):
            text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        else:
            text = "".join(f"{message['content']}\n" for message in messages)
        texts = [text, *(text + reply for reply in replies)]
        alone, *whole = tokenizer(texts, add_special_tokens=not is_chat)["input_ids"]
        most = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        if most and max(map(len, whole)) + _WORDS_AT_ONCE > most:
            raise InputError(
                f"The prompt has {len(alone):,} tokens, and {self._name} reads {most:,} with its reply. "
                "Lower --taught-kinds, or choose another model."
            )
        read = alone[: _shared([alone, *(each[:-1] for each in whole)])]
        if read != self._known[0]:
            self._known = read, self._model(self._row(read), use_cache=True, logits_to_keep=1).cache
        return copy.deepcopy(self._known[1]), [each[len(read) :] for each in whole]

    def logits(self, tokens: list[int], cache: Any, **inputs: Any) -> torch.Tensor:
        """[tokens, vocabulary]. The `cache` reads them too."""
        return self._model(self._row(tokens), cache=cache, use_cache=True, **inputs).logits[0].cpu()

    def log_probs(self, messages: Messages, opening: str, endings: list[str]) -> list[float]:
        """Of each of the `endings` of a reply with this `opening`."""
        cache, (opened, *whole) = self.begin(messages, [opening, *(opening + each for each in endings)])
        start = max(1, _shared([opened, *whole]))

        def alone(tokens: list[int]) -> float:
            return _total(self.logits(tokens[:-1], copy.deepcopy(cache))[start - 1 :], tokens[start:])

        if self._packs is None and len(whole) > 1:
            try:
                self._packs = (
                    abs(self._packed(copy.deepcopy(cache), whole, start)[-1] - alone(whole[-1])) < 0.01
                )
            except Exception:  # each family of models has its own way to refuse a mask
                self._packs = False
        return self._packed(cache, whole, start) if self._packs else list(map(alone, whole))

    def _packed(self, cache: Any, whole: list[list[int]], start: int) -> list[float]:
        """Scores in one row: the tokens before `start` once, then each ending, blind to the others."""
        stems, known, device = [each[start:-1] for each in whole], cache.get_seq_length(), self._model.device
        owners = torch.tensor([-1] * start + [number for number, stem in enumerate(stems) for _ in stem])
        places = [*range(start), *(start + place for stem in stems for place in range(len(stem)))]
        sees = ((owners[:, None] == owners) | (owners == -1)).tril().float()
        mask = torch.nn.functional.pad(sees.log(), (known, 0))[None, None].to(device)
        tokens = [*whole[0][:start], *(token for stem in stems for token in stem)]
        logits = self.logits(tokens, cache, attention_mask=mask, position_ids=known + self._row(places))
        return [
            _total(torch.cat([logits[start - 1 : start], logits[owners == number]]), each[start:])
            for number, each in enumerate(whole)
        ]

    def _tokens_of(self, letters: str, mark: str) -> list[tuple[int, str]]:
        """Each token that has only these `letters` before any `mark`, with its text."""
        # After another token, since a tokenizer may drop a space at the start.
        [first, *_] = self._tokenizer('"', add_special_tokens=False)["input_ids"]
        start = len(self._tokenizer.decode([first]))
        texts = self._tokenizer.batch_decode([[first, token] for token in range(len(self._tokenizer))])
        pieces = enumerate(text[start:] for text in texts)
        return [
            (token, piece) for token, piece in pieces if piece and {*piece.partition(mark)[0]} <= {*letters}
        ]

    def _row(self, tokens: list[int]) -> torch.Tensor:
        return torch.tensor([tokens], device=self._model.device)


_reader = lru_cache(maxsize=1)(Reader)


@lru_cache
def _is_seq2seq(name: str) -> bool:
    return bool(load_config(name).is_encoder_decoder)


def _shared(rows: list[list[int]]) -> int:
    """How many tokens all the `rows` begin with."""
    return len(list(takewhile(lambda tokens: len(set(tokens)) == 1, zip(*rows, strict=False))))


def _total(logits: torch.Tensor, tokens: list[int]) -> float:
    return float(logits.log_softmax(1)[range(len(tokens)), tokens].sum())
