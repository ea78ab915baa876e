"""Watch a stored run's agents, or guide them: `python -m experiment.play RUN`."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from experiment.clips import CLIP_FORMATS, save_clip
from experiment.command import read_options, run_command
from experiment.errors import UserError
from experiment.run_folder import write_atomically
from experiment.stored import SINGLE_AGENT_OPTIONS, StoredRun
from experiment.window import show

if TYPE_CHECKING:
    import numpy as np

    from experiment.lineage.guiding import Guided, Guiding

__all__ = ["guide"]


@dataclass(frozen=True)
class Options(StoredRun):
    """Record or show episodes of a stored run, or take the guide's place."""

    out: Path | None = None
    """A new .gif or .mp4 file, or .jsonl for a single agent's steps. None: a GIF in the run's media."""
    episodes: int = 3
    """Episodes to record. A clip shows a single agent's first 200 steps of each."""
    condition: Literal["all", "seen", "held_out", "held_out_hard", "never_seen"] = "all"
    """A lineage: which kinds appear, by the split of the last generation named."""
    interactive: bool = False
    """Type symbols as a lineage's guide, or take the agent's place in a social world."""
    show: bool = False
    """Play the episodes in a window."""
    pause: float = 0.125
    """Seconds for which the window shows each step."""


def guide(
    run: str | Path, symbols: str, generation: int | None = None, seed: int = 0, *, allow_import: bool = False
) -> "Guided":
    """Say `symbols`, such as "1 0 1", to a generation's mover (default: the last) in the scene `seed`.

    The result has `goal`, `reached`, `success` and `frames`, and a notebook shows it as a clip.
    """
    from experiment.lineage.guiding import Guiding
    from experiment.lineage.lineage import Lineage

    lineage = Lineage.open(Path(run), allow_import)
    return Guiding(lineage, lineage.record(generation)["generation"], lineage.game).guide(symbols, seed)


def main(argv: Sequence[str] | None = None) -> None:
    options = read_options("experiment.play", Options, argv)
    _check(options)
    if options.is_single_agent:
        options.refuse(["condition"])
        from experiment.single import commands

        model, _, environment = options.open_agent()
        if _wants_lines(options):
            return _write_lines(options, commands.json_lines(options, model, environment))
        frames, name = commands.frames(options, model, environment), "play"
    else:
        options.refuse([*SINGLE_AGENT_OPTIONS, "sampler", "formula"])
        if _wants_lines(options):
            raise UserError(
                "A lineage's episodes are in its transcripts/ folder. --out takes a .gif or .mp4."
            )
        frames, name = _lineage_frames(options)
    recorded = show(frames, options.pause) if options.show else list(frames)
    out = options.out or (None if options.interactive or options.show else _free_name(options.run, name))
    if out and recorded:
        out.parent.mkdir(parents=True, exist_ok=True)
        save_clip(out, recorded)
        print(f"The clip is in {out}")


def _wants_lines(options: Options) -> bool:
    return options.out is not None and options.out.suffix.lower() == ".jsonl"


def _write_lines(options: Options, text: str) -> None:
    assert options.out is not None
    options.out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(options.out, text.encode())
    print(f"The steps are in {options.out}")


def _lineage_frames(options: Options) -> tuple[Iterator["np.ndarray"], str]:
    """The frames, and a name for their clip."""
    from experiment.lineage.guiding import Guiding
    from experiment.lineage.lineage import Lineage
    from experiment.lineage.recording import record_episodes
    from experiment.lineage.scores import games_by_condition

    lineage = Lineage.open(options.run, options.allow_import)
    records = [lineage.record(number) for number in options.generations or [None]]
    first, last = (lineage.stored_generation(record) for record in (records[0], records[-1]))
    games = games_by_condition(lineage.game, last, lineage.never_seen) if lineage.game else {"all": None}
    if options.condition not in games:
        raise UserError(f"Generation {last.number} has no {options.condition} episodes. Use --condition all.")
    game = games[options.condition]
    if options.interactive:
        frames = _converse(Guiding(lineage, last.number, game), options.seed)
    else:
        team = lineage.agents.together(last.pupil, first.pupil, worlds=1)
        frames = record_episodes(
            lineage.scenario, game, team, options.episodes, options.seed, options.sampled
        )
    return iter(frames), f"play-{first.number}-{last.number}"


def _check(options: Options) -> None:
    options.check()
    if len(options.generations) > (1 if options.interactive else 2):
        raise UserError("Name one or two --generations, and only one with --interactive.")
    if not 1 <= options.episodes <= 100:
        raise UserError("--episodes must be from 1 to 100.")
    if options.interactive and (options.sampled or options.greedy):
        raise UserError("With --interactive you choose the actions. Leave out --sampled and --greedy.")
    if not 0 <= options.pause <= 60:
        raise UserError("--pause must be from 0 to 60 seconds.")
    if options.out and options.out.suffix.lower() not in (*CLIP_FORMATS, ".jsonl"):
        raise UserError(f"--out must end in {' or '.join(CLIP_FORMATS)} or .jsonl, not {options.out.name!r}.")
    if (options.show or options.interactive) and _wants_lines(options):
        raise UserError("--show and --interactive make frames, which a .jsonl file cannot hold. Use a .gif.")
    if options.out and options.out.exists():
        raise UserError(f"{options.out} exists already. Choose another --out.")


def _converse(guiding: "Guiding", seed: int) -> list["np.ndarray"]:
    """Returns the frames of every episode played."""
    frames: list[np.ndarray] = []
    print("Type symbols such as 1 0 1, one for each step; a dot is symbol 0. Type q to stop.")
    while True:
        print("\n" + guiding.describe(seed))
        try:
            text = input("say> ").strip()
            if text.lower() in ("q", "quit"):
                return frames
            episode = guiding.guide(text, seed)
        except EOFError:
            return frames
        except UserError as error:
            print(error)
            continue
        print(f"{episode.map}\n{episode.verdict}")
        frames += episode.frames
        seed += 1


def _free_name(run: Path, stem: str) -> Path:
    names = itertools.chain([stem], (f"{stem}-take{take}" for take in itertools.count(2)))
    paths = (run / "media" / f"{name}.gif" for name in names)
    return next(path for path in paths if not path.exists())


if __name__ == "__main__":
    run_command(main)
