"""One generation of a chain of links: its lesson, and what the link then says and understands."""

import reprlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from analysis.core.errors import InputError
from analysis.core.spelling import Alphabet
from experiment.core.seeds import derive_seed
from experiment.iterated.hand_overs import bottleneck
from experiment.iterated.lineage import Generation, Lineage
from experiment.iterated.lineage_view import LineageView
from experiment.iterated.linked.making import Links
from experiment.iterated.meanings import meanings_of
from experiment.links.chat_server import TRIES
from experiment.links.game import LinkGame, Meaning, Word
from experiment.links.prompts import DEFAULT_PROMPT
from learners.core.randomness import isolated


def link_generation(lineage: Lineage, number: int, answers: Path | None) -> tuple[Generation, int]:
    """Make, teach and ask the link of generation `number`. Also returns how many words it was taught."""
    links, lesson = Links(lineage.settings), _lesson(lineage, number)
    game, subject = _game(lineage, links, number, answers), f"The link {links.name(number)}"
    with isolated(derive_seed(lineage.settings.run.seed, "link", number)):
        link = links.make(game)
        link.learn([game.meanings[kind] for kind, _ in lesson], [word for _, word in lesson])
        words = _checked_words(link.speak(list(game.meanings)), game, subject)
        scores = None
        if getattr(link, "listen", None):
            distinct = [word for word in dict.fromkeys(words) if word is not None]
            heard = _checked_scores(link.listen(list(distinct), list(game.meanings)), distinct, game, subject)
            scores = dict(zip(distinct, heard, strict=True))
    generation = lineage.generation(number, lineage.new_agent(0), None)
    kept: Any = generation.pupil[0]
    kept.keep(words, scores)
    recalled = {kind for kind, word in lesson if words[kind] == word}
    generation.link = links.name(number)
    generation.figures = game.figures | {
        "lesson_recall": len(recalled) / len(dict(lesson)),
        "unanswered": words.count(None) / len(words),
    }
    if scores is not None:
        generation.figures["unpicked"] = float(np.isneginf(list(scores.values())).all(1).mean())
    return generation, len(lesson)


def check_links(lineage: Lineage, finished: int) -> None:
    """Refuse a link that cannot be made, and answers for which nobody waits. Nothing is written."""
    links, chain = Links(lineage.settings), lineage.settings.chain
    for number in range(1, max(1, len(chain.links)) + 1):
        with isolated(0):
            links.make(_game(lineage, links, number))
    waits = lineage.folder.holds_run and finished < lineage.settings.lineage.generations
    if chain.answers and not (waits and links.name(finished + 1) == "person"):
        raise InputError("This run waits for nobody, so it cannot take those answers. Leave out --answers.")


def request_count(lineage: Lineage) -> int:
    """The most requests that the generations still to come will make, if every reply can be read."""
    if not lineage.settings.chain.has_links:
        return 0
    links, chain, total = Links(lineage.settings), lineage.settings.lineage, 0
    assert lineage.splits is not None and lineage.language is not None
    finished = len(lineage.records) if lineage.settings.run.resume else 0
    for number in range(finished + 1, chain.generations + 1):
        if links.name(number) == "language-model":
            later = chain.taught_kinds or len(lineage.splits.training(number))
            total += links.make(_game(lineage, links, number)).requests(
                len(lineage.language.taught) if number == 1 else later
            )
    return total


def request_lines(count: int) -> list[str]:
    """What a dry run says of so many requests."""
    return [
        f"The language model gets at most {count:,} requests. On a server, a reply that cannot be read is "
        f"asked for up to {TRIES - 1} more times.",
        f"The default prompt is {DEFAULT_PROMPT}",
    ] * bool(count)


def _lesson(lineage: Lineage, number: int) -> list[tuple[int, Word]]:
    """Training kinds in a random order, with their words in the given language or from the link before."""
    assert lineage.language is not None
    if number == 1:
        return [(kind, word) for kind, words in lineage.language.taught.items() for word in words]
    view, chain = LineageView(lineage, number), lineage.settings.lineage
    teacher = view.agent(number - 1)
    answers: Any = teacher.networks[0]
    shown = bottleneck(view, 0, chain.taught_kinds, chain.drop_homonyms, teacher)
    pairs = zip(shown, teacher.speak(shown), strict=True)
    if not (lesson := [(meaning.kind, word) for meaning, word in pairs if answers.has_word[meaning.kind]]):
        raise InputError(
            f"Generation {number - 1} gave no word for any meaning that the next is taught, so the language "
            "has died out. Start again with a stronger link, or with more --taught-kinds."
        )
    return lesson


def _game(lineage: Lineage, links: Links, number: int, answers: Path | None = None) -> LinkGame:
    talk, folder = lineage.talk, lineage.folder
    assert talk is not None and talk.steps is not None
    numbers = Alphabet(list(map(str, range(talk.vocabulary))), " " * (talk.vocabulary > 10))
    return LinkGame(
        attributes={name: list(values) for name, values in talk.kinds.names.items()},
        meanings=list(map(tuple, meanings_of(talk.kinds, lineage.scenario.listing.kinds))),
        vocabulary=talk.vocabulary,
        length=talk.steps,
        variable_length=talk.silence is not None,
        alphabet=lineage.scenario.alphabet or numbers,
        generation=number,
        is_first=links.is_first(number),
        rng=np.random.default_rng(derive_seed(lineage.settings.run.seed, "link's own", number)),
        folder=folder.path / "links",
        device=lineage.link_device,
        run_id=folder.read_json("config.json", "id")["id"] if folder.holds_run else "",
        answers=answers,
    )


def _checked_words(said: Any, game: LinkGame, subject: str) -> list[Word | None]:
    said = said.tolist() if hasattr(said, "tolist") else said
    if not isinstance(said, Sequence) or len(said) != len(game.meanings):
        raise InputError(
            f"{subject} said {reprlib.repr(said)}. Its speak must return a list with a word for each of the "
            f"{len(game.meanings)} meanings that it is given, or None where it has none."
        )
    words: list[Word | None] = []
    for meaning, given in zip(game.meanings, said, strict=True):
        word: Any = given.tolist() if hasattr(given, "tolist") else given
        word = game.read(word) if isinstance(word, str) else word
        if given is not None and not (isinstance(word, list | tuple) and game.is_word(word)):
            raise InputError(
                f"{subject} said {reprlib.repr(given)} for {meaning}. A word is a tuple of "
                f"{'up to ' * game.variable_length}{game.length} symbols, "
                f"from {game.symbols[0]} to {game.symbols[-1]}."
            )
        words.append(None if given is None else tuple(map(int, word)))
    if all(word is None for word in words):
        raise InputError(
            f"{subject} gave no word for any meaning in generation {game.generation}. If it is a model on a "
            f"server, read its replies in {game.folder}, and start again with another prompt or model."
        )
    return words


def _checked_scores(heard: Any, words: list[Word], game: LinkGame, subject: str) -> np.ndarray:
    """[words, kinds], from a listener's probabilities or scores, or from its pick for each word."""
    heard, shape = heard.tolist() if hasattr(heard, "tolist") else heard, (len(words), len(game.meanings))
    picks = {meaning: kind for kind, meaning in enumerate(game.meanings)} | {n: n for n in range(shape[1])}
    try:
        scores = np.array([_as_scores(each, picks, shape[1]) for each in heard], dtype=float)
    except (TypeError, ValueError):
        scores = np.empty(0)
    if scores.shape != shape or np.isnan(scores).any():
        raise InputError(
            f"{subject} heard {reprlib.repr(heard)}. Its listen must return, for each of the {shape[0]} "
            f"words, a score for each of the {shape[1]} candidates, without NaN; or the candidate that it "
            "picks, or None."
        )
    if (scores >= 0).all() and np.allclose(scores.sum(1), 1, atol=1e-3):
        return np.log(scores.clip(np.finfo(float).tiny))
    return scores


def _as_scores(heard: Any, picks: dict[Meaning | int, int], count: int) -> Any:
    if isinstance(heard, Sequence | np.ndarray) and len(heard) == count:
        return heard
    scores = np.full(count, -np.inf)
    if heard is not None:
        if (kind := picks.get(tuple(heard) if isinstance(heard, Sequence) else heard)) is None:
            raise ValueError("it is no candidate")
        scores[kind] = 0
    return scores
