"""The signalling game for links. A link is asked once, and its answers then stand for it in every score."""

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor, nn

from analysis.core.errors import InputError
from experiment.core.seeds import EVALUATION_SEED
from experiment.iterated.batched.scenario import BatchedScenario
from experiment.iterated.scenario import Agent, Draw, Word, as_words
from experiment.iterated.settings import Settings
from learners.core.interaction import NO_SYMBOL, Interaction
from learners.core.learner import Learner
from scenarios.signalling.env import SignallingEnv

MOST_KINDS = 2000  # A checkpoint has a score for each pair of them.
RULED_OUT = -1e30  # the score of a meaning that a listener would never pick


class Answers(nn.Module):
    """All that a link said and understood. It is stored as a network's weights are, and so holds no code."""

    words: Tensor  # [kinds, length], with -1 after each word
    has_word: Tensor  # [kinds]
    scores: Tensor  # [kinds, kinds]: on hearing its word for each kind, how far it favours each kind
    listens: Tensor

    def __init__(self, kinds: int, length: int) -> None:
        super().__init__()
        self.register_buffer("words", torch.full((kinds, length), NO_SYMBOL))
        self.register_buffer("has_word", torch.zeros(kinds, dtype=torch.bool))
        self.register_buffer("scores", torch.full((kinds, kinds), RULED_OUT))
        self.register_buffer("listens", torch.tensor(False))

    def keep(self, words: Sequence[Word | None], scores: dict[Word, np.ndarray] | None) -> None:
        """Take a link's `words`, with None where it gave none, and any `scores` for each distinct word."""
        self.listens.fill_(scores is not None)
        for kind, word in enumerate(words):
            if word is not None:
                self.has_word[kind], self.words[kind, : len(word)] = True, torch.tensor(word)
            if scores and word is not None:
                self.scores[kind] = torch.as_tensor(scores[word].clip(RULED_OUT, -RULED_OUT))


class _Keeper(Learner):
    """Stands where a learner would, and makes the blank `Answers` into which a checkpoint is loaded."""

    def __init__(self, scenario: BatchedScenario) -> None:
        super().__init__(scenario.task, scenario.settings.ppo)
        self._game = scenario.game

    def make_policy(self) -> Any:
        return Answers(len(self._game.kinds), self._game.length)


class LinkScenario(BatchedScenario):
    def __init__(self, settings: Settings, env: SignallingEnv) -> None:
        super().__init__(settings, env)
        if self.game.has_vectors or len(self.game.kinds) > MOST_KINDS:
            raise InputError(
                f"Links need meanings that are attributes, and at most {MOST_KINDS:,} of them. Use fewer."
            )
        if self.game.channel_noise:
            raise InputError("A link hears only its own words, as it said them. Leave out --channel-noise.")
        self.batches, self.lacking_scores = False, self.lacking_scores | {"with_teacher"}

    @property
    def fewest_taught(self) -> int:
        """A link is taught a table of words, and no scenes."""
        return 1

    def make_learner(self) -> Learner:
        return _Keeper(self)

    def speak(self, agent: Agent, kinds: Sequence[int]) -> list[Word]:
        """Where a link gave no word, it is empty."""
        return as_words(_answers(agent).words[list(kinds)])

    def word_probabilities(self, agent: Agent, kinds: Sequence[int]) -> np.ndarray:
        raise InputError("A link gave one word for each meaning, and no probabilities. Use speak.")

    def sample(self, agent: Agent, count: int, kind: int | None = None) -> tuple[list[int], list[Word]]:
        raise InputError("A link gave one word for each meaning, so there is nothing to sample. Use speak.")

    def play(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        sampled: bool = False,
        scrambling: Interaction | None = None,
    ) -> Interaction:
        """A link with itself. A listener that names no candidate has failed, and ties go by lot."""
        if len(agents) > 1 or sampled:
            raise InputError(
                "A run keeps only a link's own words and its reading of them, so it cannot play anew."
            )
        answers, scenes = _answers(agents[0]), self._scenes(draw, EVALUATION_SEED, len(seating))
        said = scenes.targets if scrambling is None else np.roll(scenes.targets, 1)
        every = np.arange(len(self.game.kinds))
        offered = scenes.candidates if self.game.candidates else np.tile(every, (len(said), 1))
        scores = answers.scores.numpy(force=True)[said[:, None], offered]
        picks = _picks(scores, scenes.random)
        named = picks[:, None] if self.game.candidates else self.game.kinds.values_of(picks.clip(0))
        named = np.where(picks[:, None] == NO_SYMBOL, NO_SYMBOL, named)
        right = np.where(answers.listens.item(), named == scenes.right_answers, np.nan)
        words = answers.words[scenes.targets].cpu()
        return Interaction(
            episode=np.arange(len(said)),
            kinds=scenes.targets,
            speaker=np.zeros_like(said),
            listener=np.ones_like(said),
            sent=words.clamp(min=0),
            spoken=words != NO_SYMBOL,
            success=right.min(1),
            **dict.fromkeys(("reward", "last_reward"), right.mean(1)),
            columns={"answer": named} | ({"candidates": offered} if self.game.candidates else {}),
        )

    def listen(self, agent: Agent, words: Sequence[Word], kinds: Any) -> np.ndarray | None:
        if (scores := self._scores(agent, words)) is None:
            raise InputError("This link has no listen, so it gave no answer to any word. Ask it to speak.")
        return log_softmax(scores[:, kinds].astype(float), axis=1)

    def decode(self, agent: Agent, words: Sequence[Word]) -> np.ndarray | None:
        if (scores := self._scores(agent, words)) is None:
            return None
        return _picks(scores, np.random.default_rng(EVALUATION_SEED))

    def identify(self, kinds: np.ndarray) -> np.ndarray:
        return kinds

    def trainer(self, *unused: Any) -> NoReturn:
        raise InputError(
            "A link never plays, so no network can be trained with it. Leave out what asks for that."
        )

    def interventions(self, agent: Agent) -> None:
        return None

    def listener_features(self, agent: Agent) -> None:
        return None

    def frames(self, *unused: Any, **too: Any) -> Iterator[np.ndarray]:
        raise InputError("A link plays no episodes to draw. Its words are in the run's report.")

    def _scores(self, agent: Agent, words: Sequence[Word]) -> np.ndarray | None:
        """[words, kinds]. None if the link cannot listen."""
        if not _answers(agent).listens:
            return None
        kinds = {word: kind for kind, word in enumerate(self.speak(agent, self.listing.kinds))}
        for word in set(words) - kinds.keys():
            raise InputError(
                f"This link never said {word}, and was asked only about its own words. Give those."
            )
        return _answers(agent).scores[[kinds[word] for word in words]].numpy(force=True)


def _picks(scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[rows]: the place of each row's highest score, with ties going by lot. -1 if all are ruled out."""
    best = scores.max(1, keepdims=True)
    places = np.where(scores == best, rng.random(scores.shape), -1).argmax(1)
    return np.where(best[:, 0] > RULED_OUT / 2, places, NO_SYMBOL)


def _answers(agent: Agent) -> Answers:
    answers: Any = agent[0]
    return answers
