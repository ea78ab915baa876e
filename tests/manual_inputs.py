"""The runs and files that the manual's examples take for granted, such as runs/first and language.csv."""

import itertools
import re
import shutil
import sys
import types
from pathlib import Path
from unittest import mock

import pandas as pd
import torch

from experiment import grid, iterated
from experiment.study import run_study

MEANINGS = list(itertools.product(range(3), range(3)))
LANGUAGE = pd.DataFrame(
    [{"colour": "rgb"[a], "shape": "xyz"[b], "message": "klm"[a] + "aei"[b]} for a, b in MEANINGS]
)
# As in the experiments of Raviv et al. (2021).
SHAPES = pd.DataFrame({"Shape": LANGUAGE["shape"], "Angle": [120 * a for a, _ in MEANINGS]})
STUDY = """
seeds = [0]
settings = { scenario = "signalling" }
conditions = { iterated = {}, same_agent = { same_agent = true } }
"""


def _chains(path):
    table = LANGUAGE.rename(columns={"message": "word"})
    pd.concat([table.assign(chain=1, gen=number) for number in (1, 2)]).to_excel(path, index=False)


def _egg_dumps(path):
    egg = types.SimpleNamespace(Interaction=type("Interaction", (), {"__module__": "egg.core.interaction"}))
    dump = egg.Interaction()
    vars(dump).update(sender_input=torch.tensor(MEANINGS), message=torch.tensor(MEANINGS) + 1)
    for epoch in (1, 2):
        (folder := path / f"validation/epoch_{epoch}").mkdir(parents=True)
        with mock.patch.dict(sys.modules, dict.fromkeys(["egg", "egg.core", "egg.core.interaction"], egg)):
            torch.save(dump, folder / "interaction_gpu0")


def _objects(path):
    rows = itertools.islice(itertools.product(range(3), repeat=5), 0, None, 5)
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))


def _study(path):
    (file := path.with_suffix(".toml")).write_text(STUDY.replace("[0]", "[0, 1]"))
    run_study(file, out=path)


def _population(path):
    iterated.train(out=path, scenario="signalling", population=4, graph=path.name)


MAKERS = {
    "runs/first": lambda path: iterated.train(out=path, generations=9),
    "runs/second": lambda path: iterated.train(out=path, seed=2),
    "runs/ring": _population,
    "runs/islands": _population,
    "runs/door-key": lambda path: grid.train(out=path, env="MiniGrid-DoorKey-5x5-v0"),
    "runs/a2c": lambda path: grid.train(out=path, env="MiniGrid-DoorKey-5x5-v0", seed=2),
    "runs/transmission": _study,
    "mine.toml": lambda path: path.write_text(STUDY),
    "my_game.py": lambda path: path.write_text("from scenarios.signalling import parallel_env\n"),
    "language.csv": lambda path: LANGUAGE.to_csv(path, index=False),
    "my-language.csv": lambda path: LANGUAGE.to_csv(path, index=False),
    "no-header.tsv": lambda path: LANGUAGE.iloc[:, [2, 0, 1]].to_csv(
        path, sep="\t", index=False, header=False
    ),
    "chains.xlsx": _chains,
    "log.txt": lambda path: SHAPES.assign(Input=LANGUAGE["message"], Task="MemorizationTest").to_csv(
        path, sep="\t", index=False
    ),
    "input_languages.csv": lambda path: SHAPES.assign(Word=LANGUAGE["message"], InputCondition="S1").to_csv(
        path, index=False
    ),
    "interactions": _egg_dumps,
    "objects.txt": _objects,
}


def provide(text, store):
    """Copy here each input that `text` names and does not make itself. `store` keeps them for other pages."""
    for name, make in MAKERS.items():
        written = re.escape(name.removesuffix(".py"))
        is_made = re.search(rf"(?m)^(?!.*--resume).*(--out |out=\"){written}(?![\w/-])", text)
        if re.search(rf"(?<![\w-]){written}(?![\w-])", text) and not (is_made or Path(name).exists()):
            if not (stored := store / name).exists():
                stored.parent.mkdir(parents=True, exist_ok=True)
                make(stored)
            Path(name).parent.mkdir(exist_ok=True)
            (shutil.copytree if stored.is_dir() else shutil.copy)(stored, name)


def tiny_image_model(folder):
    """Saves a model of random weights in the `folder`, whose processor crops the centre."""
    import transformers

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    transformers.ViTModel(transformers.ViTConfig(image_size=16, patch_size=8, **sizes)).save_pretrained(
        folder
    )
    crop = {"size": {"shortest_edge": 20}, "crop_size": {"height": 16, "width": 16}}
    transformers.BitImageProcessorPil(**crop).save_pretrained(folder)
    return str(folder)
