"""The four text encoders of TextGym (Sheng et al., 2023), under a linear actor and critic."""

from typing import Any

from torch import Tensor, nn

from learners.core.heads import Categorical
from learners.core.layers import dense, linear
from learners.core.policy import Assessment, PartlyFrozen
from learners.core.reader import Reader
from learners.core.repeats import distinct_sequences
from learners.text.frozen import FrozenStates, StandardisedStates
from learners.text.settings import EncoderSettings


class TextNetwork(PartlyFrozen):
    """An observation is token ids plus 1, padded with 0. `model` is the frozen encoder, if there is one."""

    def __init__(self, settings: EncoderSettings, vocabulary: int, actions: int, model: Any = None) -> None:
        super().__init__()
        width, kind = settings.text_width, settings.text_encoder
        states: nn.Module
        if kind == "embedding":
            states = nn.Embedding(vocabulary + 1, width)
        else:
            frozen = model, settings.cache_mb * 10**6, kind == "frozen-cls"
            states = (
                StandardisedStates(*frozen, settings.max_length)
                if settings.standardise
                else FrozenStates(*frozen)
            )
        self.encoder = {"frozen-cls": _FirstToken, "frozen-cnn": _Convolved}.get(kind, _Recurrent)(
            states, width
        )
        self.actor, self.critic = linear(width, actions), linear(width, 1)
        self.actor.weight.data *= 0.01  # so that it starts by trying every action

    def forward(self, observations: Tensor, memory: Tensor, starts: Tensor) -> tuple[Assessment, Tensor]:
        texts, places = distinct_sequences(observations.flatten(0, 1))
        features = self.encoder(texts).index_select(0, places).unflatten(0, starts.shape)
        return Assessment([Categorical(self.actor(features))], self.critic(features).squeeze(-1)), memory

    def standardise(self, observations: Tensor) -> None:
        """Fit the frozen states, if they are standardised, to these `observations` [n, length]."""
        for states in self._standardised().values():
            states.fit(distinct_sequences(observations)[0].T)

    def state_dict(self, **unused: Any) -> dict[str, Tensor]:  # type: ignore[override]
        state = super().state_dict()
        for name, states in self._standardised().items():
            state |= dict(states.named_buffers(name, recurse=False))
        return state

    def _standardised(self) -> dict[str, StandardisedStates]:
        return {name: part for name, part in self.named_modules() if isinstance(part, StandardisedStates)}


class _Recurrent(nn.Module):
    """Like the others, it turns texts [n, length] into features [n, width]."""

    def __init__(self, states: Any, width: int) -> None:
        super().__init__()
        self.reader = Reader(states, width, "gru", directions=2)
        self.output = linear(self.reader.size, width)

    def forward(self, texts: Tensor) -> Tensor:
        return self.output(self.reader(texts).codes())


class _FirstToken(nn.Module):
    def __init__(self, states: Any, width: int) -> None:
        super().__init__()
        self.states, self.layers = states, dense(states.embedding_dim, [2 * width, width], nn.ReLU)

    def forward(self, texts: Tensor) -> Tensor:
        return self.layers(self.states(texts.T)[0])


class _Convolved(nn.Module):
    def __init__(self, states: Any, width: int) -> None:
        super().__init__()
        self.states, self.output = states, linear(width, width)
        sizes = (states.embedding_dim, 2 * width), (2 * width, width)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(inputs, outputs, 3, padding=1) for inputs, outputs in sizes
        )

    def forward(self, texts: Tensor) -> Tensor:
        signal, real = self.states(texts.T).permute(1, 2, 0), (texts > 0)[:, None].float()
        for convolution in self.convolutions:
            # Padding is held at zero, the least that a ReLU gives, so it never wins a maximum.
            signal = convolution(signal).relu() * real
            signal, real = (nn.functional.max_pool1d(each, 2, ceil_mode=True) for each in (signal, real))
        return self.output(signal.amax(2))
