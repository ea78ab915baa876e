"""The walking games' own part of a lineage: blocks of worlds, the pointing learners, clips and the guide."""
