"""Shrink and perturb: the same agent goes on, with smaller weights and a share of new ones.

python examples/shrink_and_perturb.py

Such an agent has trained on this generation's held-out meanings before, so only never-seen ones test it.
"""

import torch

from experiment.iterated import train


def shrink_and_perturb(lineage, shrink=0.5, perturb=0.1):
    agent, new = lineage.agent(lineage.number - 1), lineage.new_agent()
    with torch.no_grad():
        for weight, noise in zip(agent.parameters(), new.parameters(), strict=True):
            weight.mul_(shrink).add_(noise, alpha=perturb)
    return agent


if __name__ == "__main__":
    train(scenario="signalling", attributes=(5, 5), generations=4, never_seen=3, hand_over=shrink_and_perturb)
