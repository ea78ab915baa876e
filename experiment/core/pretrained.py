"""Models and tokenizers of Hugging Face, by name or folder. A model's own code is never run."""

import copy
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from analysis.core.errors import InputError
from experiment.core.missing_libraries import check_for_missing_library, is_installed
from scenarios.core.extras import need_extra

# A config may name an attention kernel to download, which None overrides.
_MODEL_OPTIONS = {"trust_remote_code": False, "attn_implementation": None, "dtype": "float32"}
_UNLIMITED = 2048  # tokens, for a model that allows more or names no limit


def need_llm_extra() -> None:
    _hide_broken_torchvision()
    need_extra("llm", "transformers", "peft", "accelerate")


def need_images_extra() -> None:
    _hide_broken_torchvision()
    need_extra("images", "transformers", "huggingface_hub")


def _hide_broken_torchvision() -> None:
    """BenchMARL brings one. If it is for another torch, transformers fails on it, but can do without."""
    try:
        import_module("torchvision")
    except (ImportError, RuntimeError, OSError):
        sys.modules["torchvision"] = None  # type: ignore[assignment]


def stored_name(name: str) -> str:
    """A folder's full path, so that a run opens from anywhere."""
    return str(Path(name).resolve()) if Path(name).is_dir() else name


def load_tokenizer(name: str) -> Any:
    with _loading(name) as transformers:
        try:
            return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except ValueError as error:
            # Without sentencepiece, transformers lists some families as having no tokenizer.
            families = transformers.models.auto.tokenization_auto.TOKENIZER_MAPPING_NAMES
            unlisted = [family for family, tokenizer in families.items() if tokenizer is None]
            if any(f".models.{each}." in str(error) for each in unlisted) and not is_installed(
                "sentencepiece"
            ):
                raise ModuleNotFoundError(name="sentencepiece") from error
            raise


def load_config(name: str) -> Any:
    with _loading(name) as transformers:
        return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)


def longest_input(name: str, model: Any, tokenizer: Any, wanted: int = 0, is_stored: bool = False) -> int:
    """The tokens to allow: those `wanted`, or else the model's usual limit."""
    config = model.config.get_text_config()
    positions = getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", None)
    if not positions:
        return wanted or min(tokenizer.model_max_length, _UNLIMITED)
    # RoBERTa and its kin number their positions from after that of padding.
    skipped = [
        part.padding_idx + 1
        for part in model.modules()
        if getattr(part, "num_embeddings", 0) == positions
        and part.padding_idx is not None
        and part is not model.get_input_embeddings()
    ]
    most = positions - max(skipped, default=0)
    if wanted > (positions if is_stored else most):  # older runs could ask for every position
        raise InputError(f"{name} reads at most {most} tokens. Lower --max-length, or leave it out.")
    return min(most, wanted or min(tokenizer.model_max_length, _UNLIMITED))


def load_encoder(name: str) -> Any:
    with _loading(name) as transformers:
        model = transformers.AutoModel.from_pretrained(name, **_MODEL_OPTIONS)
    return model.get_encoder() if model.config.is_encoder_decoder else model


def load_image_encoder(name: str) -> tuple[Any, Any, bool]:
    """The image processor, the model, and whether the model's pooler, if it has one, was trained."""
    with _loading(name, need_images_extra) as transformers:
        model, found = transformers.AutoModel.from_pretrained(
            name, output_loading_info=True, **_MODEL_OPTIONS
        )
    model = getattr(model, "vision_model", model)  # of a model that reads text too
    if model.main_input_name != "pixel_values":
        raise InputError(f"{name} does not encode images. Choose a model such as facebook/dinov2-small.")
    # Weights that a checkpoint lacks are drawn at random. A classifier's checkpoint often has no pooler.
    if lacking := sorted(key for key in found["missing_keys"] if "pooler" not in key):
        raise InputError(f"{name} has no weights for {lacking[0]}. Choose another model.")
    with _loading(name, need_images_extra) as transformers:
        processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    return processor, model, not found["missing_keys"]


def load_language_model(name: str, weights: str) -> Any:
    """`weights` is pretrained, random or embeddings."""
    config = load_config(name)
    if not config.is_encoder_decoder and any("MaskedLM" in each for each in config.architectures or ()):
        raise InputError(
            f"{name} only encodes text. Choose a seq2seq or causal model, or use experiment.text_gym."
        )
    with _loading(name) as transformers:
        kind = (
            transformers.AutoModelForSeq2SeqLM
            if config.is_encoder_decoder
            else transformers.AutoModelForCausalLM
        )
        if weights == "pretrained":
            return kind.from_pretrained(name, **_MODEL_OPTIONS)
        model = kind.from_config(config, **_MODEL_OPTIONS)
        if not getattr(config, "scale_decoder_outputs", True):
            # Flan-T5 has an output layer of its own, but a new T5 is always tied to its embeddings.
            model.lm_head.weight = copy.deepcopy(model.lm_head.weight)
            model.lm_head.reset_parameters()
        if weights == "embeddings":
            embeddings = kind.from_pretrained(name, **_MODEL_OPTIONS).get_input_embeddings()
            model.get_input_embeddings().load_state_dict(embeddings.state_dict())
        return model


@contextmanager
def _loading(name: str, need: Callable[[], None] = need_llm_extra) -> Iterator[Any]:
    need()
    import transformers

    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")  # it would ask a web service to convert
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except Exception as error:  # the hub, the files and each family of models raise their own kinds
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".: ")
        check_for_missing_library(error, name)
        if "trust_remote_code" in str(error):
            raise InputError(
                f"The model {name!r} needs its own code, which is never run. Choose another."
            ) from error
        fix = (
            "Check the name and the connection, or give a folder"
            if isinstance(error, OSError)  # as the hub's errors are
            else "Check its files, or choose another model"
        )
        raise InputError(f"Cannot load the model {name!r}: {cause}. {fix}.") from error
