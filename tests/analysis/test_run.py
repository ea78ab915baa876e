"""`analysis.load_run`, and the figures and raster made from it."""

import io
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import analysis
from analysis import figures
from analysis.core.errors import InputError

READERS = {
    "config.json": lambda run: run.settings,
    "summary.json": lambda run: run.scores,
    "transcripts/generation-002.words.json": lambda run: run.words(),
    "transcripts/generation-002.episodes.csv.gz": lambda run: run.episodes(),
    "transcripts/generation-002.features.csv.gz": lambda run: run.features(),
    "transcripts/cross-play.json": lambda run: run.cross_play,
}


def test_scores_agree_with_the_episodes_behind_them(folder):
    run = analysis.load_run(str(folder))
    for generation in (1, 2):
        scores = run.scores[run.scores["generation"] == generation].set_index("condition")
        played = run.episodes(generation).groupby("condition")[["success", "return"]].mean()
        assert set(played.index) == set(scores.index)
        assert ("with_teacher" in scores.index) == (generation == 2)
        np.testing.assert_allclose(played, scores.loc[played.index, ["success", "return"]], atol=1e-3)


def test_words_are_what_guides_said_and_give_the_stored_structure(folder):
    run = analysis.load_run(folder)
    words, episodes = run.words(1), run.episodes(1, "all")
    assert set(episodes["condition"]) == {"all"}
    for target, said in zip(episodes["target"], episodes["symbols"], strict=True):
        word = words.loc[target, "symbols"]
        assert said[: len(word)] == word
    found = run.structure(1)["value"]
    np.testing.assert_allclose(found, run.generations.loc[1, found.index].astype(float))


def test_words_are_named_spelled_and_marked(folder, editing):
    with editing(folder / "transcripts/generation-002.words.json") as stored:
        stored["words"][:3] = [[0, 1, 0], [0, 0, 0], [1, 1, 1]]
    with editing(folder / "summary.json") as summary:
        summary["never_seen_kinds"] = [2]
        summary["generations"][1].update(train_kinds=[0, 3, 4, 5], held_out_kinds=[1])
    assert analysis.load_run(folder).words()[["name", "word", "status"]].head(3).to_numpy().tolist() == [
        ["red small", ".1", "seen"],
        ["red large", "(silence)", "held out"],
        ["green small", "111", "never seen"],
    ]


def test_a_large_vocabulary_without_silence_is_spelled_with_spaces(folder, editing):
    with editing(folder / "config.json") as config:
        config["game"].update(vocabulary=20, silence=None)
    with editing(folder / "transcripts/generation-002.words.json") as stored:
        stored["words"][0] = [1, 11, 0]
    assert analysis.load_run(folder).words().loc[0, "word"] == "1 11 0"


def test_cross_play_has_guides_as_rows(folder, editing):
    with editing(folder / "transcripts/cross-play.json") as stored:
        stored["success"] = [[0.1, 0.2], [0.3, 0.4]]
    assert analysis.load_run(folder).cross_play.loc[1, 2] == 0.2


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: len(content) // 2],
        lambda _: b"",
        lambda _: b"[]",
        lambda _: b'{"format": 1}',
    ],
    ids=["cut", "empty", "list", "bare"],
)
def test_a_damaged_file_is_named(folder, name, damage):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(InputError, match=re.escape(f"{folder / name} is damaged")):
        READERS[name](analysis.load_run(folder))


def test_words_for_another_number_of_kinds_are_damage(folder, editing):
    with editing(folder / "transcripts/generation-002.words.json") as stored:
        stored["words"].pop()
    run = analysis.load_run(folder)
    assert len(run.words(1)) == 6
    with pytest.raises(InputError, match=r"generation-002\.words\.json"):
        run.words(2)


@pytest.mark.parametrize(
    "change",
    [{"success": 7}, {"episode": 0}, {"episode": np.inf}, {"symbols": "9" * 400}],
    ids=lambda each: next(iter(each)),
)
@pytest.mark.filterwarnings("error")
def test_episodes_that_cannot_have_been_played_are_damage(folder, change):
    path = folder / "transcripts/generation-002.episodes.csv.gz"
    pd.read_csv(path).assign(**change).to_csv(path, index=False)
    with pytest.raises(InputError, match="is damaged"):
        analysis.load_run(folder).episodes()


def test_two_attributes_with_one_name_are_damage(folder, editing):
    with editing(folder / "config.json") as config:
        config["game"]["attributes"][1]["name"] = "colour"
    with pytest.raises(InputError, match="is damaged"):
        analysis.load_run(folder)


def test_only_the_last_line_of_metrics_may_be_cut_short(folder):
    path = folder / "metrics.jsonl"
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines)[:-20])
    assert analysis.load_run(folder).training["step"].tolist() == [json.loads(x)["step"] for x in lines[:-1]]
    path.write_text("".join([lines[0][:20], *lines[1:]]))
    with pytest.raises(InputError, match=r"metrics\.jsonl"):
        _ = analysis.load_run(folder).training


def test_a_later_format_and_a_wrong_folder_are_refused(folder, editing):
    with pytest.raises(InputError, match="not a run folder"):
        analysis.load_run(folder / "media")
    with editing(folder / "config.json") as config:
        config["format"] = 99
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        analysis.load_run(folder)


def test_a_generation_counts_only_once_the_summary_lists_it(folder, editing):
    first = analysis.load_run(folder).words(1)
    with editing(folder / "summary.json") as summary:
        summary["generations"].pop()
    run = analysis.load_run(folder)
    pd.testing.assert_frame_equal(run.words(), first)
    for generation in (0, 2):
        with pytest.raises(InputError, match="Choose from 1 to 1"):
            run.words(generation)


def test_another_environment_has_returns_but_no_words(foreign_folder):
    run = analysis.load_run(foreign_folder)
    assert run.scores["return"].tolist() == [-10, -20]
    assert run.kinds.empty and run.cross_play.empty and run.chance is None
    with pytest.raises(InputError, match="no transcripts"):
        run.words()


def test_figures_draw_the_stored_numbers(folder):
    run = analysis.load_run(folder)
    lines = {line.get_label(): line for line in figures.scores(run).axes[0].lines}
    held_out = run.scores[run.scores["condition"] == "held_out"]
    assert list(lines["held out"].get_ydata()) == held_out["success"].tolist()
    # This run is from before baselines were stored, so only that of seen is known: the scrambled score.
    scrambled = run.scores[run.scores["condition"] == "scrambled"]["success"]
    assert list(lines.pop("_nolegend_").get_ydata()) == scrambled.clip(lower=run.chance).tolist()
    assert len({line.get_marker() for line in lines.values()}) == len(lines)

    lines = {line.get_label(): line for line in figures.structure(run, "posdis").axes[0].lines}
    baselines = [run.structure(generation).loc["posdis", "shuffled_mean"] for generation in (1, 2)]
    assert list(lines["shuffled, mean"].get_ydata()) == baselines
    assert sum(len(line.get_xdata()) for line in figures.features(run).axes[0].lines) == len(run.features())
    with pytest.raises(InputError, match="Choose from topsim, posdis, bosdis"):
        figures.structure(run, "elegance")


def test_the_raster_shows_speech_and_leaves_silence_blank(folder):
    path = folder / "transcripts/generation-002.episodes.csv.gz"

    def coloured_pixels(symbols):
        pd.read_csv(path).assign(symbols=symbols).to_csv(path, index=False)
        picture = Image.open(io.BytesIO(figures.raster_png(analysis.load_run(folder), 2)))
        return int((np.ptp(np.asarray(picture), axis=-1) > 0).sum())

    assert coloured_pixels("0 0 0") == 0
    assert coloured_pixels("1 0 1") == 2 * coloured_pixels("0 1 0") > 0


def test_the_metrics_import_without_tables_or_figures():
    code = "import sys, analysis; print(sorted({'pandas', 'matplotlib', 'torch'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
