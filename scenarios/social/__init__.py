"""Worlds with a scripted peer, after the SocialAI School (Kovač et al., 2023). Importing registers them."""

from scenarios.social.catalogue import TEST_SETS as TEST_SETS
from scenarios.social.catalogue import TREES as TREES
from scenarios.social.making import describe_tree as describe_tree
from scenarios.social.making import make_social_env as make_social_env
from scenarios.social.solver import PlayedBySolver as PlayedBySolver

__all__: list[str] = []  # users reach these worlds by their ids
