"""Tiny lineages of each family of games, for the tests of a user's parts."""

BRIEF = {"generations": 2, "first_updates": 3, "later_updates": 2, "language_imitation": 3, "worlds": 16}
BRIEF |= {"evaluation_episodes": 20, "measure_episodes": 4, "report": False}
SIGNALLING = BRIEF | {"scenario": "signalling", "attributes": (3, 3), "vocabulary": 6, "worlds": 64}
WALKING = BRIEF | {"attributes": (3, 3), "steps": 4, "moving_imitation": 3}
OUTSIDE = BRIEF | {"scenario": "tests.toy_talk:Lewis", "scenario_args": {"values": (3, 3)}, "width": 8}
OUTSIDE |= {"moving_imitation": 3}
DIALOGUE = BRIEF | {"scenario": "dialogue", "attributes": (2, 3), "vocabulary": 4, "worlds": 64}
GAMES = {
    "signalling": SIGNALLING,
    "walking": WALKING,
    "outside": OUTSIDE,
    "population": SIGNALLING | {"population": 3},
}
