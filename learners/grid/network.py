"""The actor-critic of the gridworld agents."""

import torch
from torch import Tensor

from learners.core.heads import Categorical
from learners.core.layers import Tanh, dense, make_actor, make_critic
from learners.core.policy import Assessment, SegmentPolicy
from learners.core.reader import Reading
from learners.core.repeats import once_each
from learners.grid.builders import make_formula_encoder, make_memory, make_text_encoder, make_trunk
from learners.grid.sequences import WordAttention
from learners.grid.settings import NetworkSettings
from learners.grid.task import GridTask

_PARTS = ("image", "vector", "mission", "formula", "progress")
_PROGRESS_CODE, _VECTOR_CODE = 32, 64
_MEMORY_GAIN = 2


class GridNetwork(SegmentPolicy):
    """The image and the vector make the *scene*, which passes through the memory if there is one.

    The codes of the mission, formula and progress make the *instruction*. It steers the film and narrow
    trunks, and except with film it is also joined to the memory's output.
    """

    def __init__(self, task: GridTask, settings: NetworkSettings) -> None:
        super().__init__()
        self.task, self._is_plain = task, settings.plain_network
        shapes = task.layout.shapes
        if not any(part in shapes for part in _PARTS):
            raise ValueError(
                f"The observation has the parts {list(shapes)}, but needs one of {list(_PARTS)}."
            )

        self.text = make_text_encoder(task, settings) if "mission" in shapes else None
        self.formula = make_formula_encoder(task, settings) if "formula" in shapes else None
        self.progress = (
            dense(shapes["progress"][0], [64, _PROGRESS_CODE], Tanh) if "progress" in shapes else None
        )
        instruction = sum(encoder.size for encoder in (self.text, self.formula) if encoder is not None)
        instruction += _PROGRESS_CODE * ("progress" in shapes)

        self.image = make_trunk(task, settings, instruction) if "image" in shapes else None
        self.vector = dense(shapes["vector"][0], [_VECTOR_CODE], Tanh) if "vector" in shapes else None
        scene = (0 if self.image is None else self.image.size) + _VECTOR_CODE * ("vector" in shapes)

        self.memory = make_memory(scene, settings)
        if self.memory is not None:
            scene, self.memory_size = self.memory.width, self.memory.memory_size
        self.attention = None
        if self.text is not None and settings.text_encoder == "attgru":
            if self.memory is None:
                raise ValueError(
                    "attgru attends from the memory. Add --memory lstm, or use --text-encoder bigru."
                )
            self.attention = WordAttention(self.memory_size, self.text.size)

        self.joins_instruction = self.image is None or settings.network != "film"
        self.features = scene + instruction * self.joins_instruction
        self.actor = make_actor(self.features, task.actions, settings.heads)
        self.critic = make_critic(self.features, settings.heads)
        # A random critic's advantages would drown the first sparse rewards, and a random actor explores less.
        # Tasks in logic pay often, and their encoders learn sooner under heads of full size.
        is_full_size = self._is_plain or self.formula is not None or self.progress is not None
        for head in () if is_full_size else (self.actor, self.critic):
            head[-1].get_parameter("weight").data *= 0.01

    def forward(self, observations: Tensor, memory: Tensor, starts: Tensor) -> tuple[Assessment, Tensor]:
        features, memory = self.perceive(observations, memory, starts)
        return self.decide(features), memory

    def perceive(self, observations: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """[steps, rows, size], [rows, memory_size], [steps, rows] -> [steps, rows, features], new memory"""
        flat, layout = observations.flatten(0, 1), self.task.layout
        encoders = {"vector": self.vector, "formula": self.formula, "progress": self.progress}
        codes = {
            name: encode(layout.part(flat, name)) for name, encode in encoders.items() if encode is not None
        }
        if self.image is not None:
            codes["image"] = once_each(self.image.prepare, layout.part(flat, "image"))
        if self.text is not None:
            reading = self.text(layout.part(flat, "mission"))
            if self.attention is not None:
                return self._combine_stepwise(codes, reading, memory, starts)
            codes["mission"] = reading.codes()
        return self._combine(codes, memory, starts)

    def decide(self, features: Tensor) -> Assessment:
        """A head and values over [...], from `features` [..., features]."""
        return Assessment([Categorical(self.actor(features))], self.critic(features).squeeze(-1))

    def _combine(self, codes: dict[str, Tensor], memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """Like `perceive`, from the `codes` [steps * rows, ...] of the observation's parts."""
        instruction = [codes[name] for name in ("mission", "formula", "progress") if name in codes]
        scene = [codes["vector"]] if "vector" in codes else []
        if self.image is not None:
            scene.append(
                self.image.finish(codes["image"], _join(instruction) if self.image.conditioned else None)
            )
        if self.memory is not None:
            # Unscaled, the gates and the heads start too linear to compare a memory with the view.
            inputs = _join(scene) if self._is_plain else _MEMORY_GAIN * _standardised(_join(scene))
            outputs, memory = self.memory(inputs.unflatten(0, starts.shape), memory, starts)
            scene = [(outputs if self._is_plain else _standardised(outputs)).flatten(0, 1)]
        features = _join(scene + instruction if self.joins_instruction else scene)
        return features.unflatten(0, starts.shape), memory

    def _combine_stepwise(
        self, codes: dict[str, Tensor], reading: Reading, memory: Tensor, starts: Tensor
    ) -> tuple[Tensor, Tensor]:
        """With attention, a step's mission code has to wait for the memory of the step before."""
        assert self.attention is not None
        by_step = {name: code.split(len(memory)) for name, code in codes.items()}
        outputs = []
        for step, places in enumerate(reading.places.view(starts.shape)):
            now = {name: code[step] for name, code in by_step.items()}
            now["mission"] = self.attention(reading, places, memory * ~starts[step, :, None])
            features, memory = self._combine(now, memory, starts[step : step + 1])
            outputs.append(features)
        return torch.cat(outputs), memory


def _standardised(codes: Tensor) -> Tensor:
    return torch.nn.functional.layer_norm(codes, codes.shape[-1:])


def _join(codes: list[Tensor]) -> Tensor:
    return codes[0] if len(codes) == 1 else torch.cat(codes, -1)
