"""What the sender sees beside its target, different views of one thing, and learning to see pixels."""

from itertools import permutations

import numpy as np
import pytest
import torch
from torch import nn

import analysis
from analysis.core.errors import InputError
from analysis.metrics.information import mutual_information
from experiment import load_agent
from experiment.files import referent_rows
from experiment.iterated import train
from learners.language.encoders import Album
from scenarios.batched import Referents
from scenarios.batched.pools import Listed
from scenarios.batched.scenes import Scenes
from scenarios.signalling import shapes
from scenarios.signalling.game import Game
from tests.toy_lineages import BRIEF

PIXELS = BRIEF | {"scenario": "signalling", "encoder": "conv", "image_size": 16, "worlds": 64}
LABELLED = Referents(
    {"label": list("abcde")}, np.arange(40)[:, None] % 5, np.random.default_rng(0).random((40, 3))
)
SHOWN = []


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    shapes.main(path := tmp_path_factory.mktemp("shapes"), count=240)
    return path


class Linear(nn.Module):
    def __init__(self, side, features, bias=True):
        super().__init__()
        self.layer = nn.Linear(3 * side**2, features, bias)

    def forward(self, images):
        SHOWN.extend(images.detach() if self.training else ())
        return self.layer(images.flatten(1))


class TooWide(Linear):
    def forward(self, images):
        return images.flatten(1)


@pytest.mark.parametrize(
    "rules", [{"views": "examples"}, {"targets": 3}, {"targets": 2, "views": "examples"}], ids=str
)
def test_a_scene_of_examples_has_one_label_and_only_allowed_referents(rules):
    game, allowed = Game(referents=LABELLED, candidates=4, **rules), Listed(range(25))
    scenes, labels = Scenes(game, 0, 500, allowed), LABELLED.labels
    assert (labels[scenes.shown] == labels[scenes.targets, None]).all() and scenes.shown.shape[
        1
    ] == game.targets
    assert (scenes.shown == scenes.targets[:, None]).any(1).tolist() == [game.views == "same"] * 500
    assert all(
        len(set(row)) == len(row) for rows in (scenes.shown, labels[scenes.candidates]) for row in rows
    )
    assert set(scenes.shown.flat) == set(scenes.candidates.flat) == set(range(25))
    assert np.allclose(scenes.sights[0], LABELLED.features[scenes.shown].mean(1))
    assert np.bincount(scenes.right_answers[:, 0]).min() > 90
    withheld = Scenes(game, 0, 50, Listed(range(40)), Listed(range(25, 40)))
    assert withheld.shown.min() >= 25


def test_scenes_share_few_images_even_if_each_needs_every_label():
    pixels = np.random.default_rng(0).integers(256, size=(600, 8, 8, 3), dtype=np.uint8)
    referents = referent_rows.from_pixels(
        pixels, {"digit": list("0123456789") * 60}, [], list(map(str, range(600)))
    )
    game = Game(referents=referents, candidates=10, distinct_kinds=True)
    for seed in range(10):
        assert len(set(Scenes(game, seed, 20, Listed(range(600)), use="play").candidates.flat)) <= 80


def test_a_sender_that_sees_the_distractor_needs_only_to_tell_it_apart(tmp_path):
    def success(**more):
        game = {
            "attributes": [4],
            "candidates": 2,
            "vocabulary": 2,
            "message_length": 1,
            "first_updates": 600,
        }
        run = train(
            out=tmp_path / str(more), scenario="signalling", generations=1, report=False, **game, **more
        )
        return analysis.Run(run).scores["success"].iloc[0]

    # Two words for four meanings leave a third of the pairs to a guess.
    assert success() < 0.87 < 0.95 < success(show_distractors=True)


@pytest.mark.quick
def test_agents_learn_to_see_images_that_they_never_trained_on(folder, tmp_path):
    settings = PIXELS | {"generations": 1, "first_updates": 150, "worlds": 256, "evaluation_episodes": 300}
    settings |= {"vocabulary": 8, "message_length": 2, "symbol_entropy": 0.05, "measure_episodes": 30}
    run = analysis.Run(train(out=tmp_path, referents=folder, never_seen=40, feedback="target", **settings))
    success, baseline = run.scores.set_index("condition").loc["never_seen", ["success", "baseline"]]
    assert success > 0.6 and baseline < 0.3
    assert run.generations["adjusted_mutual_information"].iloc[0] > 0.1
    assert np.load(run.path / "referents.npz")["pictures"].dtype == np.uint8


@pytest.mark.parametrize(
    "more",
    [
        {"views": "augmented", "augment": ["turn", "flip", "zoom", "brightness"], "report": True},
        {"views": "examples", "referent_attributes": ["colour"], "population": 2, "feedback": "gumbel"},
        {"show_distractors": True, "targets": 2, "referent_attributes": ["colour"], "learner": "gru"},
        {"task": "reconstruct", "channel_noise": 0.1},
        {"scenario": "dialogue"},
        {"views": "examples", "referent_attributes": ["colour"], "candidates": 4, "taught_kinds": 4},
    ],
    ids=str,
)
def test_a_lineage_of_pixels_trains_and_loads(more, folder, tmp_path):
    run = train(out=tmp_path, referents=folder, **PIXELS | more)
    words = analysis.Run(run).words()
    assert load_agent(run).speak(words["name"][:3]) == words["symbols"][:3].tolist()


def test_a_speaker_that_does_not_learn_keeps_its_encoders_statistics(folder, tmp_path):
    run = train(out=tmp_path, referents=folder, renew="listener", **PIXELS | {"listener_updates": 2})
    first, second = (load_agent(run, generation).state_dict for generation in (1, 2))
    for role in "speaker", "listener":
        kept = [torch.equal(each, second(role)[key]) for key, each in first(role).items() if "running" in key]
        assert set(kept) == {role == "speaker"}


def test_a_run_of_pixels_resumes_exactly(folder, tmp_path, generations, interrupt_update):
    settings = PIXELS | {"referents": folder, "checkpoint_seconds": 0}
    whole = train(out=tmp_path / "whole", **settings)
    interrupt_update(3)
    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path / "broken", **settings)
    assert generations(train(out=tmp_path / "broken", resume=True, **settings)) == generations(whole)


def test_a_users_encoder_learns_and_never_trains_on_a_withheld_image(folder, tmp_path):
    settings = PIXELS | {
        "encoder": Linear,
        "encoder_args": {"bias": False},
        "augment": [],
        "views": "examples",
    }
    SHOWN.clear()
    run = train(out=tmp_path, referents=folder, referent_attributes=["colour"], never_seen=60, **settings)
    shown = {(255 * each).round().byte().permute(1, 2, 0).numpy().tobytes() for each in SHOWN}
    is_shown = np.array([each.tobytes() in shown for each in np.load(run / "referents.npz")["pictures"]])
    assert is_shown.sum() > 100 and not is_shown[analysis.Run(run).words()["status"] == "never seen"].any()
    weights = load_agent(run, encoder=Linear).state_dict
    assert [key for key in weights("speaker") if "encoder" in key] == [
        "0.speaker_encoder.module.layer.weight"
    ]
    assert sum("encoder" in key for key in weights("listener")) == 1


@pytest.mark.parametrize("views", ["same", "augmented"])
def test_only_augmented_views_differ_between_the_agents(views):
    pixels = np.random.default_rng(0).integers(256, size=(9, 8, 8, 3), dtype=np.uint8)
    game = Game(referents=referent_rows.from_pixels(pixels, {}, [], list("abcdefghi")), views=views)
    for is_training in True, False:
        scenes, album = (
            Scenes(game, 0, 1, Listed(range(9)), use="play" if is_training else "score"),
            Album(pixels, ["shift"]),
        )
        pair = scenes.sights[0][0], scenes.candidate_features[0, scenes.right_answers[0, 0]]
        first, second = (album.look(np.array([int(image)]), int(how), "cpu") for image, how in pair)
        assert torch.equal(first, second) == (views == "same")
        plain = album.look(scenes.targets, 0, "cpu")
        assert torch.equal(first, plain) == (views == "same" and not is_training)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"image_size": 512}, "240 images of 512 x 512 pixels take .* Lower --image-size"),
        ({"encoder": TooWide}, r"returns \[3, 768\]"),
        ({"encoder_args": {"depth": 2}}, "no argument 'depth'"),
        ({"views": "augmented", "augment": []}, "would be the same"),
        ({"targets": 5}, "some labels have only 4"),
        ({"views": "examples", "referent_attributes": ["size"]}, "only 2 combinations"),
        ({"image_model": "other"}, "--image-model has no effect"),
        ({"referents": None}, "--encoder has no effect"),
        ({"referents": None, "views": "examples"}, "need vectors or images with labels"),
    ],
    ids=str,
)
def test_what_cannot_work_is_refused_before_a_folder_is_made(
    settings, message, folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(referent_rows, "memory_limit", lambda: 10**8)
    with pytest.raises(InputError, match=message):
        train(out=tmp_path / "run", **PIXELS | {"referents": folder} | settings)
    assert not (tmp_path / "run").exists()


def test_adjusted_mutual_information_is_measured_from_the_mean_of_all_shuffles():
    meanings, messages = [(0,), (0,), (0,), (1,), (1,), (2,)], ["a", "a", "b", "b", "c", "c"]
    shuffled = np.mean(
        [mutual_information(zip(meanings, each, strict=True)) for each in permutations(messages)]
    )
    most = (analysis.message_entropy(meanings) + np.log2(3)) / 2
    expected = (mutual_information(zip(meanings, messages, strict=True)) - shuffled) / (most - shuffled)
    assert analysis.adjusted_mutual_information(meanings, messages) == pytest.approx(expected)
    assert analysis.adjusted_mutual_information(meanings, list("xxxyyz")) == pytest.approx(1)
    assert analysis.adjusted_mutual_information(meanings, list("abcdef")) == pytest.approx(0)
    assert analysis.entropy_given_meaning([(0,), (0,), (1,), (1,)], list("abcc")) == 0.5
