"""Anybody's PettingZoo environment in a lineage. If it declares its talk, that is all it need do."""
