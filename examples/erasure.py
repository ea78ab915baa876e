"""A channel that loses symbols.

glossogeny iterated --scenario signalling --message-length 6 --channel examples.erasure:erase
"""

import torch


def erase(symbols, generator, rate=0.3):
    # symbols: one-hot [episodes, length, vocabulary]. A row of zeros is not heard.
    draws = torch.rand(symbols.shape[:2], generator=generator, device=symbols.device)
    return symbols * (draws >= rate)[..., None]
