"""A channel that shuffles each message, so that the order of its symbols can carry nothing.

glossogeny iterated --scenario signalling --channel examples.shuffling:shuffle
"""

import torch


def shuffle(symbols, generator):
    order = torch.rand(symbols.shape[:2], generator=generator, device=symbols.device).argsort(1)
    return symbols.gather(1, order[..., None].expand_as(symbols))


shuffle.whole_messages = True  # so a game that is played step by step refuses it
