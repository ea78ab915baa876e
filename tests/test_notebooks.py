"""The notebooks are stored clean, run in an empty folder, and print what their text says they do."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))

# Run after the last cell, in the same kernel.
CLAIMS = {
    "agents": """
assert (beliefs.to_numpy().argmax(1) == range(6)).all() and deaf.listen(words["word"]).std() < 1e-6
assert min(success.loc[name, name] for name in agents) > 0.9 > 0.7 > success.loc["north", "south"]
assert success.loc["north", "deaf"] < 0.45 and 0.3 < float(noisy[-1].split()[1]) < 0.85
""",
    "tour": """
assert attempt.success
last = run.scores[run.scores["generation"] == 3].set_index("condition")["success"]
assert last["seen"] > 0.9 and last["scrambled"] < 0.45
""",
    "compare-conditions": """
assert study.counts["finished"].to_dict() == {"iterated": 2, "same_agent": 2}
paired = by_seed["iterated"] - by_seed["same_agent"]
reported = differences.set_index("measure").loc[MEASURE]
assert reported["pairs"] == 2 and abs(reported["mean"] - paired.mean()) < 1e-9
from analysis.metrics.intervals import contrast
expected = contrast(by_seed[["iterated", "same_agent"]], [1, -1], MEASURE)
assert (reported["low"], reported["high"]) == (expected.low, expected.high)
assert Path("runs/comparison.pdf").read_bytes().startswith(b"%PDF")
""",
    "compositionality": """
assert (scores.loc["regular"] == 1).all() and np.isnan(scores.loc["unrelated words", "topsim"])
assert (scores.loc["free order"] == 1).tolist() == [False, False, True]
assert (scores.loc["shared symbols"] == 1).tolist() == [True, True, False]
assert (round(jumbled, 2), round(dealt.mean(), 2), round(1 / (dealt >= jumbled).mean())) == (0.68, 0.38, 10)
""",
    "colour": """
assert turned[0] < min(turned[columns] for columns in (5, 10, 20, 30, 35)) and turned[0] < 0.25
assert words[0] != words[-1] and run.generations["complexity"].iloc[-1] > 1
""",
    "links": """
assert set(chains["source"]) == {"networks"} and len(chains) == 3 * 6
assert chains["stability"].min() >= 0.5 and chains["distinct_words"].max() == 4
""",
    "your-own-data": """
for (speaker, _), result in results.items():
    assert result["score"] == 1 if speaker == "late" else result["p"] > 0.05
assert pooled["rows"]["meanings"] == 9
""",
}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stored_without_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_its_claims_hold(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(CLAIMS[path.stem]))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
