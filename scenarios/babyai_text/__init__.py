"""BabyAI told in words, after BabyAI-Text (Carta et al., 2023). It needs minigrid."""

from scenarios.babyai_text.env import make_babyai_text
from scenarios.babyai_text.wording import Wording as Wording

__all__ = ["make_babyai_text"]
