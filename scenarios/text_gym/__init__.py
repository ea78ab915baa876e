"""Gymnasium's classic tasks, told in words, after TextGym (Sheng et al., 2023)."""

from scenarios.text_gym.env import make_text_env
from scenarios.text_gym.translator import Translator

__all__ = ["Translator", "make_text_env"]
