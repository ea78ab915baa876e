"""A lineage's given language: the rows that its founder is taught, and how well an agent keeps to them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from operator import eq

import numpy as np
import torch
from torch import Tensor

from analysis.core.errors import InputError
from analysis.metrics.words import unpadded
from experiment.core.seeds import derive_seed
from experiment.iterated.given.ready_made import ready_made
from experiment.iterated.given.tables import Word, fitted
from experiment.iterated.inputs import word_table
from experiment.iterated.scenario import Scenario
from experiment.iterated.settings import Settings
from learners.core.interaction import NO_SYMBOL, Interaction
from learners.core.objective import Loss
from scenarios.kinds import MAX_KINDS

Words = Mapping[int, Sequence[Word]]  # by kind, with a word for each of its rows


class GivenLanguage:
    """Making one gives the `scenario` the language's alphabet, and the names of a table's attributes.

    Attributes:
        words: The language.
        taught: The part of it that the founder is taught, once `choose_taught` has been called.
    """

    def __init__(self, settings: Settings, scenario: Scenario) -> None:
        name, talk, facts = settings.given.language, scenario.talk, scenario.facts
        assert name is not None and talk is not None
        if len(talk.kinds) > MAX_KINDS or facts.get("vectors"):
            raise InputError(
                f"--language needs meanings that are attributes, and at most {MAX_KINDS:,} of them. "
                "Leave it out, or make the game smaller."
            )
        self._settings, self._talk, self.table = settings, talk, word_table(settings)
        if self.table:
            is_ours = ":" not in settings.world.scenario and scenario.referents is None
            rows, scenario.alphabet = fitted(self.table, talk, is_ours, facts["game"] == "walking")
        else:
            rng = np.random.default_rng(derive_seed(settings.run.seed, "language"))
            rows, scenario.alphabet = ready_made(
                name,
                settings.given.language_args,
                talk,
                facts["game"] == "walking",
                settings.chain.has_links,
                rng,
            )
        words = defaultdict(list)
        for kind, word in sorted(rows):
            _check_word(scenario, kind, word)
            words[kind].append(word)
        self.words: Words = dict(words)
        self.taught: Words = {}

    def choose_taught(self, training: Collection[int], fewest: int) -> None:
        """Choose among the kinds of generation 1's `training`. It takes the `fewest` to fill a scene."""
        rng = np.random.default_rng(derive_seed(self._settings.run.seed, "taught", 1))
        kinds = rng.permutation(sorted(self.words.keys() & training)).tolist()
        self.taught = {kind: self.words[kind] for kind in kinds[: self._settings.lineage.taught_kinds]}
        if len(self.taught) < fewest:
            raise InputError(
                f"--language has words for {len(kinds)} of generation 1's training meanings, and a lesson "
                f"needs {fewest}. Give it more rows, raise --train-kinds, or lower --never-seen."
            )

    def scores(self, languages: Sequence[Sequence[Word]], ending: str = "") -> dict[str, float]:
        """The language scores, as means over the members' `languages`, which have a word for every kind."""
        return {
            f"{name}{ending}": float(
                np.mean([matching(words, said, self._talk.silence) for said in languages])
            )
            for name, words in (("language_score", self.words), ("taught_language_score", self.taught))
        }

    def supervision(self) -> Loss:
        """A loss that pulls a speaker towards the words that the founder was taught."""
        chain, given, after = self._settings.lineage, self._settings.given, self._talk.silence or 0
        most = max(map(len, self.taught.values()))
        length = max(len(word) for words in self.taught.values() for word in words)
        table = torch.full((len(self._talk.kinds), most, length), NO_SYMBOL)
        for kind, words in self.taught.items():
            table[kind, : len(words)] = torch.tensor(
                [[*word, *[after] * (length - len(word))] for word in words]
            )

        def supervision_loss(interaction: Interaction) -> Tensor | None:
            updates = chain.first_updates if interaction.generation == 1 else chain.later_updates
            if round(interaction.progress * updates) % given.supervision_every:
                return None
            words = table.to(interaction.kinds.device)[interaction.kinds]
            padding = torch.where(words[..., :1] == NO_SYMBOL, NO_SYMBOL, after)
            words = torch.cat([words, padding.expand(-1, -1, interaction.sent.shape[1] - length)], 2)
            return given.supervision * _cross_entropy(interaction, words)

        return supervision_loss


def matching(words: Words, said: Sequence[Word], silence: int | None = None) -> float:
    """The share of the symbols `said` for the kinds of `words` that are theirs, place by place.

    Each row counts, by the nearest of its meaning's words. A symbol too many or too few is wrong.
    """
    right = places = 0
    for kind, own in words.items():
        spoken = unpadded(said[kind], silence)
        pairs = [(sum(map(eq, word, spoken)), max(len(word), len(spoken), 1)) for word in own]
        best = max(pairs, key=lambda pair: pair[0] / pair[1])
        right, places = right + len(own) * best[0], places + len(own) * best[1]
    return right / places


def _cross_entropy(interaction: Interaction, words: Tensor) -> Tensor:
    """Of each symbol against the episode's `words` [episodes, words, length], which are -1 where it has none.

    Of several words, those count that begin as the speaker did, so that it learns each whole.
    """
    exists, agrees = words != NO_SYMBOL, words == interaction.sent[:, None]
    so_far = torch.cat([exists[..., :1], agrees[..., :-1]], 2).cumprod(2).bool()
    weights = (so_far | (exists & ~so_far.any(1, keepdim=True))).float()
    log_probs = interaction.logits.log_softmax(2).gather(2, words.clamp(min=0).mT).mT
    by_symbol = (weights * log_probs).sum(1) / weights.sum(1).clamp(min=1)
    counts = exists[:, 0] & interaction.spoken
    return -(by_symbol * counts).sum() / counts.sum().clamp(min=1)


def _check_word(scenario: Scenario, kind: int, word: Word) -> None:
    try:
        scenario.check_words({kind: word})
    except InputError as error:
        spelt = (
            str(error).replace(str(word), repr(scenario.alphabet.spell(word))) if scenario.alphabet else error
        )
        raise InputError(f"--language does not fit the game. {spelt}") from None
