"""A ready wandb workspace for a project's runs: `python -m experiment.dashboard --entity NAME`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from analysis.core.errors import InputError
from experiment.core.command import launch, read_options
from experiment.core.settings import WandbSettings
from experiment.core.terminal import say
from scenarios.core.extras import need_extra

__all__: list[str] = []

# By section: the x axis, and each chart's title and curves.
CHARTS = {
    "Generations": (
        "generation",
        {
            "Success, beside its baseline": [
                f"{score}/{condition}"
                for condition in ("seen", "held_out", "never_seen")
                for score in ("success", "baseline")
            ],
            "Kinds decoded": ["decoded/seen", "decoded/held_out", "decoded/never_seen"],
            "Topsim, beside untrained networks": ["measures/topsim", "measures/untrained_topsim"],
            "Disentanglement": ["measures/posdis", "measures/bosdis"],
            "Change of words": ["measures/word_change"],
        },
    ),
    "Single agents": ("step", {"Success": ["success/eval"], "Return": ["return/eval"]}),
    "Training": (
        "step",
        {
            "Return": ["charts/episodic_return"],
            "Success": ["charts/success"],
            "Entropy": ["losses/entropy"],
            "Size of an update": ["losses/approx_kl", "losses/clipfrac"],
            "Steps per second": ["charts/SPS"],
        },
    ),
}
MEDIA = ("raster", "clips/generation_1")


@dataclass(frozen=True)
class Options:
    """Add a saved view to a wandb project, with our charts in order. It needs `wandb login`."""

    entity: str | None = None
    """The user or team. Default: WANDB_ENTITY."""
    project: str | None = None
    """The project, which must have a run. Default: WANDB_PROJECT, or glossogeny."""
    name: str = "Glossogeny"
    """What to call the view."""


def workspace(entity: str, project: str, name: str) -> Any:
    """Nothing is sent until it is saved."""
    from wandb_workspaces import workspaces
    from wandb_workspaces.reports import v2 as panels

    charts: dict[str, list[Any]] = {
        section: [panels.LinePlot(title=title, x=across, y=list(curves)) for title, curves in plots.items()]
        for section, (across, plots) in CHARTS.items()
    }
    charts["Words and play"] = [panels.MediaBrowser(media_keys=[key]) for key in MEDIA]
    sections = [workspaces.Section(name=title, panels=own, is_open=True) for title, own in charts.items()]
    return workspaces.Workspace(entity=entity, project=project, name=name, sections=sections)


def main(argv: Sequence[str] | None = None) -> None:
    options = read_options("experiment.dashboard", Options, argv)
    entity = options.entity or os.environ.get("WANDB_ENTITY")
    project = options.project or os.environ.get("WANDB_PROJECT") or WandbSettings.wandb_project
    if not entity:
        raise InputError("Name the user or team that owns the project, with --entity.")
    need_extra("dashboard", "wandb_workspaces")
    try:
        saved = workspace(entity, project, options.name).save()
    except Exception as error:  # wandb passes on those of its sockets and server
        raise InputError(
            f"wandb did not save the view: {error}. Check `wandb login`, and that {entity}/{project} exists."
        ) from None
    say(f"The view is at {saved.url}")


if __name__ == "__main__":
    launch(main)
