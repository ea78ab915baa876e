"""What the loaders of pretrained models say when a library is missing."""

import json

import pytest
import transformers

from analysis import InputError
from experiment.core import missing_libraries, pretrained

SIZES = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}


def without(module):
    return pytest.mark.skipif(missing_libraries.is_installed(module), reason=f"{module} is installed")


@without("torchvision")
def test_a_processor_that_needs_torchvision(tmp_path):
    transformers.DINOv3ViTModel(transformers.DINOv3ViTConfig(**SIZES)).save_pretrained(tmp_path)
    processor = {"image_processor_type": "DINOv3ViTImageProcessor"}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(processor))
    with pytest.raises(InputError, match=r"needs torchvision, .* Run: pip install torchvision$"):
        pretrained.load_image_encoder(str(tmp_path))


@without("timm")
@pytest.mark.parametrize(
    "load",
    [
        pretrained.load_config,
        pretrained.load_encoder,
        pretrained.load_image_encoder,
        lambda name: pretrained.load_language_model(name, "pretrained"),
    ],
)
def test_a_model_that_needs_timm(load, tmp_path):
    (tmp_path / "config.json").write_text('{"architecture": "resnet18", "pretrained_cfg": {}}')
    with pytest.raises(InputError, match=r"needs timm, .* Run: pip install timm$"):
        load(str(tmp_path))


@without("sentencepiece")
@without("tiktoken")
@pytest.mark.parametrize("family", ["T5", "Marian", "PLBart"])
def test_a_tokenizer_that_needs_sentencepiece(family, tmp_path):
    getattr(transformers, f"{family}Config")().save_pretrained(tmp_path)
    (tmp_path / "spiece.model").touch()
    with pytest.raises(InputError, match="Run: pip install sentencepiece"):
        pretrained.load_tokenizer(str(tmp_path))


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (ModuleNotFoundError(name="no_such_package.part"), "Run: pip install no_such_package$"),
        (ValueError("Missing optional dependencies: scipy."), "scipy, which is installed but cannot be"),
        (OSError("We couldn't connect"), "Check the name and the connection"),
        (ValueError("Unrecognized model"), "Unrecognized model. Check its files"),
    ],
)
def test_only_the_hubs_errors_are_blamed_on_the_connection(error, advice, monkeypatch):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr(transformers.AutoConfig, "from_pretrained", fail)
    with pytest.raises(InputError, match=advice):
        pretrained.load_config("some/model")
