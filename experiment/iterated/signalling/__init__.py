"""The signalling game in a lineage."""
