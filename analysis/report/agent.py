"""Gather what the report of a single agent shows, and the comparison of several."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from analysis.core.spacing import evenly_spaced
from analysis.figures.agents import learning, logged, logged_columns, main_measure, other_tests, probes
from analysis.figures.drawing import as_panel
from analysis.report import agent_tables
from analysis.report.agent_findings import agent_findings
from analysis.report.contrasts import LINES, contrast_runs, differences, labels, ranges
from analysis.report.embedding import CLIP_BYTES, figure_address, read_clip
from analysis.report.gaps import Gaps
from analysis.report.tables import setting_texts
from analysis.runs.agent_files import OWN_TEST
from analysis.runs.agent_run import AgentRun

_ROUNDS, _TESTS = 20, 40  # the most that the table of rounds, and the figures, show
_LOGGED = {
    "charts/episodic_return": "Return",
    "charts/success": "Success",
    "charts/episodic_length": "Episode length",
    "charts/goals": "Goals stored",
    "charts/introduced": "Episodes with an introduction",
    "charts/curriculum_phase": "Curriculum phase",
    "losses/entropy": "Entropy",
}


def agent_page(run: AgentRun) -> dict[str, Any]:
    """What fills the report of a single agent. A section that cannot be read is absent."""
    gaps, named = Gaps(), {"agent": run}
    page: dict[str, Any] = {
        "title": run.path.resolve().name,
        "run": run,
        "findings": agent_findings(run, gaps, with_figures=False),
        "gaps": gaps.messages,
        "training_figures": _training_figures(named, gaps),
        "probe_figures": {
            name: figure_address(each) for name, each in (gaps.attempt(probes, run) or {}).items()
        },
        "settings": setting_texts(run.settings),
        **_clip(run, gaps),
    }
    if not gaps.attempt(_has_scores, run):
        return page
    return page | {
        **_score_figures(named),
        "final": agent_tables.final_table(run),
        "tests": agent_tables.tests_table(run),
        "rounds": agent_tables.rounds_table(run, evenly_spaced(run.rounds.index, _ROUNDS)),
    }


def agent_comparison_page(runs: Sequence[AgentRun]) -> dict[str, Any]:
    gaps, named = Gaps(), dict(zip(labels(runs), runs, strict=True))
    scored = {label: run for label, run in named.items() if gaps.attempt(_has_scores, run)}
    drawn = dict(list(scored.items())[:LINES])
    results = agent_tables.results_table(scored)
    differing, common = contrast_runs(named)
    sentences = differences(differing.index.tolist())
    sentences += ranges(results, {"Success": "success", "Return": "return"})
    if len({run.rounds["env"].iloc[-1] for run in scored.values()}) > 1:
        sentences.append("They were scored in different environments.")
    measures = {test: main_measure(scored, test) for test in other_tests(scored)}
    return {
        "title": f"{len(runs)} runs compared",
        "findings": sentences,
        "runs": {label: agent_findings(run, gaps) for label, run in named.items()},
        "gaps": gaps.messages,
        "results": results,
        **_score_figures(drawn),
        "tests": agent_tables.compared_tests_table(scored, measures),
        "training_figures": _training_figures(drawn, gaps),
        "drawn": len(drawn),
        "differing": differing,
        "settings": common,
    }


def _has_scores(run: AgentRun) -> bool:
    return not run.rounds.empty


def _score_figures(runs: Mapping[str, AgentRun]) -> dict[str, Any]:
    has_success = any(main_measure({label: run}, OWN_TEST) == "success" for label, run in runs.items())
    measures = ["success", "return"] if has_success else ["return"]
    tests = other_tests(runs)
    return {
        "score_figures": {name.capitalize(): figure_address(learning(runs, name)) for name in measures},
        "test_figures": {
            name: figure_address(as_panel(learning(runs, test=name))) for name in tests[:_TESTS]
        },
        "test_count": len(tests),
    }


def _training_figures(runs: Mapping[str, AgentRun], gaps: Gaps) -> dict[str, str]:
    readable = {label: run for label, run in runs.items() if gaps.attempt(logged_columns, {label: run})}
    columns = logged_columns(readable)
    captions = {column: caption for column, caption in _LOGGED.items() if column in columns}
    for column in columns:
        if loss := re.fullmatch("(?:losses|charts)/(.*(?:loss|bonus))", column):
            captions[column] = loss[1].replace("_", " ").capitalize()
    drawn = {caption: logged(readable, column) for column, caption in captions.items()}
    # Several runs keep their legends: leaving out one that cannot be read shifts the others' colours.
    return {name: figure_address(as_panel(each) if len(runs) == 1 else each) for name, each in drawn.items()}


def _clip(run: AgentRun, gaps: Gaps) -> dict[str, Any]:
    """The clip of the latest round that has one."""
    paths = {
        int(name[1]): path
        for path in (run.path / "media").glob("round-*.gif")
        if (name := re.fullmatch("round-([0-9]+)", path.stem))
    }
    if not paths:
        return {}
    # The page has one clip, where a lineage's has two.
    return {"clip": gaps.attempt(read_clip, paths[max(paths)], 2 * CLIP_BYTES), "clip_round": max(paths)}
