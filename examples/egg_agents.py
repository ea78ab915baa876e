"""The agents and the estimator of EGG's `basic_games`, as parts. docs/egg.md compares them with EGG itself.

glossogeny iterated --scenario signalling --feedback target --variable-length --generations 1 \
    --speaker examples.egg_agents:Sender --listener examples.egg_agents:Receiver \
    --losses examples.egg_agents:entropy_per_symbol --symbol-entropy 0 --repeats 1 --no-normalise-advantages
"""

import torch
from torch import nn


class Sender(nn.Module):
    """A GRU whose first state is the meaning, and which then reads only its own symbols."""

    def __init__(self, features, vocabulary, length, width=64, embedding=10):
        super().__init__()
        self.first_state = nn.Linear(features, width)
        self.start = nn.Parameter(0.01 * torch.randn(embedding))
        self.symbols = nn.Parameter(torch.randn(vocabulary, embedding))
        self.gru = nn.GRU(embedding, width)
        self.logits = nn.Linear(width, vocabulary)

    def forward(self, meanings, previous, state):
        inputs = previous @ self.symbols
        if state is None:
            state = self.first_state(meanings)[None]
            inputs = torch.cat([self.start.expand_as(inputs[:1]), inputs[1:]])
        hidden, state = self.gru(inputs, state)
        return self.logits(hidden), state


class Reader(nn.Module):
    """A GRU that reads a message and its end symbol, which EGG adds to a message of full length too."""

    def __init__(self, vocabulary, width, embedding):
        super().__init__()
        self.symbols = nn.Parameter(torch.randn(vocabulary, embedding))
        self.cell = nn.GRUCell(embedding, width)

    def forward(self, heard, state):
        """After each step, the state in which the message would leave it by ending there."""
        states = [heard.new_zeros(heard.shape[1], self.cell.hidden_size) if state is None else state]
        for symbol in heard:  # a blank or an end leaves the state as it is
            is_word = symbol[:, 1:].sum(1, keepdim=True)
            states.append(states[-1].lerp(self.cell(symbol @ self.symbols, states[-1]), is_word))
        before = torch.cat(states[1:])
        ended = self.cell(self.symbols[0].expand(len(before), -1), before)
        return ended.unflatten(0, heard.shape[:2]), states[-1]


class Receiver(nn.Module):
    """For `--task reconstruct`."""

    def __init__(self, features, vocabulary, length, width=64, embedding=10):
        super().__init__()
        self.read, self.values = Reader(vocabulary, width, embedding), nn.Linear(width, features)

    def forward(self, heard, state):
        hidden, state = self.read(heard, state)
        return self.values(hidden), state


class DiscriminatingReceiver(nn.Module):
    """For `--task discriminate`. It embeds each candidate, and compares that with its state."""

    def __init__(self, features, vocabulary, length, width=64, embedding=10):
        super().__init__()
        self.read, self.embed = Reader(vocabulary, width, embedding), nn.Linear(features, width)

    def forward(self, heard, state, candidates):
        hidden, state = self.read(heard, state)
        return torch.einsum("srw,rcw->src", hidden, self.embed(candidates).tanh()), state


def entropy_per_symbol(interaction, weight=0.1):
    """A constant bonus on the speaker's mean entropy, over its word and an end symbol."""
    entropy = (interaction.entropy * interaction.spoken).sum(1)
    return -weight * (entropy / (interaction.length + 1)).mean()
