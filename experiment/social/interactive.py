"""`experiment.play --interactive` in a social world: a person takes the agent's place."""

import sys
from collections.abc import Iterator
from itertools import product
from typing import Any

import gymnasium
import numpy as np

from analysis.core.errors import InputError
from experiment.single.environment import Environment
from scenarios.social.language import TEMPLATES, WORDS, Move

_MOVES = {spelling: move for move in Move for spelling in (move.name.lower(), move.name.lower()[0])}
_SENTENCES = {
    f"{TEMPLATES[template]} {WORDS[word]}".lower(): (template, word)
    for template, word in product(range(len(TEMPLATES)), range(len(WORDS)))
}
_HELP = (
    "Type a move (left, right, forward, toggle, done, stay, or its first letter), a sentence such as "
    '"Help please", or a move and then a sentence. Type q to stop.'
)


def play_interactively(world: Environment, seed: int, episodes: int) -> Iterator[np.ndarray]:
    """The person sees what the agent would. Yields a frame of the whole room for each step."""
    print(_HELP)
    with world.make("rgb_array") as env:
        for episode in range(seed, seed + episodes):
            env.reset(seed=episode)
            ended, earned = False, 0.0
            yield np.asarray(env.render())
            while not ended:
                if (action := _ask(env)) is None:
                    return
                _, reward, terminated, truncated, info = env.step(action)
                ended, earned = terminated or truncated, earned + float(reward)
                yield np.asarray(env.render())
            print(f"\n{'Success' if info['success'] else 'Failure'}, with a return of {earned:.2f}.")


def read_action(text: str) -> list[int]:
    words = text.lower().replace(",", " ").strip(' "?!.').split()
    move = _MOVES[words.pop(0)] if words and words[0] in _MOVES else Move.STAY
    sentence = " ".join(words).strip('"')
    if sentence and sentence not in _SENTENCES:
        raise InputError(
            f"{sentence!r} is no move or sentence. A sentence starts with one of: {', '.join(TEMPLATES)}. "
            f"It ends with one of: {', '.join(WORDS)}."
        )
    return [move, int(bool(sentence)), *_SENTENCES.get(sentence, (0, 0))]


def _ask(env: gymnasium.Env) -> Any:
    """An action, or None to stop."""
    print("\n" + env.get_wrapper_attr("view_as_text")())
    while True:
        try:
            text = input("act> ")
            return None if text.strip().lower() in ("q", "quit") else read_action(text)
        except EOFError:
            return None
        except InputError as error:
            print(error, file=sys.stderr)
