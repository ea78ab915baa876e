"""Networks for agents in gridworlds, which may be told their task in words or in temporal logic."""
