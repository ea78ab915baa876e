"""Watch a stored run's agents, or guide them: `python -m experiment.play RUN`."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.core.errors import InputError
from analysis.core.stored import write_atomically
from experiment.core.clips import CLIP_FORMATS, save_clip
from experiment.core.command import launch, read_options
from experiment.core.options import PlayOptions
from experiment.core.window import show
from experiment.stored import SINGLE_AGENT_OPTIONS, is_single_agent, open_agent

if TYPE_CHECKING:
    import numpy as np

    from experiment.iterated.lineage import Lineage
    from experiment.iterated.scenario import Draw
    from experiment.iterated.walking.guiding import Guided, Guiding

__all__ = ["guide"]


def guide(
    run: str | Path,
    symbols: str,
    generation: int | None = None,
    seed: int = 0,
    *,
    allow_import: bool = False,
    allow_changed_code: bool = False,
    **parts: Any,
) -> "Guided":
    """Say `symbols`, such as "1 0 1", to a generation's mover (default: the last) in the scene `seed`.

    The result has `goal`, `reached`, `success` and `frames`, and a notebook shows it as a clip.
    Your own `parts`, and the two permissions, are as for `experiment.load_agent`.
    """
    from experiment.iterated.lineage import Lineage
    from experiment.iterated.own_code import OwnCode
    from experiment.iterated.scenario import Draw

    lineage = Lineage.open(Path(run), allow_import, OwnCode(parts, allow_changed_code, needs=()))
    return _guiding(lineage, lineage.record(generation)["generation"], Draw()).guide(symbols, seed)


def _guiding(lineage: "Lineage", generation: int, draw: "Draw") -> "Guiding":
    from analysis import Run

    words = Run(lineage.folder.path).words(generation)["word"].tolist() if lineage.talk else []
    return lineage.scenario.guiding(lineage.load(generation), words, draw)


def main(argv: Sequence[str] | None = None) -> None:
    options = read_options("experiment.play", PlayOptions, argv)
    _check(options)
    if is_single_agent(options):
        options.refuse(["condition"])
        from experiment.single import commands

        model, _, environment = open_agent(options)
        if _wants_lines(options):
            return _write_lines(options, commands.json_lines(options, model, environment))
        frames, name = commands.frames(options, model, environment), "play"
    else:
        options.refuse([*SINGLE_AGENT_OPTIONS, "sampler", "formula"])
        if _wants_lines(options):
            stored = sorted(options.run.glob("transcripts/*.episodes.csv.gz"))
            where = f" Its last scored episodes are in {stored[-1]}." if stored else ""
            raise InputError(f"For a lineage, --out takes a .gif or .mp4.{where}")
        frames, name = _lineage_frames(options)
    if options.show:
        frames = show(frames, options.pause)
    first = list(itertools.islice(frames, 1))  # a person may have played none
    out = options.out or (None if options.interactive or options.show else _free_name(options.run, name))
    if out and first:
        out.parent.mkdir(parents=True, exist_ok=True)
        save_clip(out, itertools.chain(first, frames))
        print(f"The clip is in {out}")
    for _ in frames:  # a person watches or plays to the end, whether or not a clip is kept
        pass


def _wants_lines(options: PlayOptions) -> bool:
    return options.out is not None and options.out.suffix.lower() == ".jsonl"


def _write_lines(options: PlayOptions, text: str) -> None:
    assert options.out is not None
    options.out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(options.out, text.encode())
    print(f"The steps are in {options.out}")


def _lineage_frames(options: PlayOptions) -> tuple[Iterator["np.ndarray"], str]:
    """The frames, and a name for their clip."""
    from experiment.iterated.lineage import Lineage
    from experiment.iterated.own_code import OwnCode
    from experiment.iterated.scenario import Draw
    from experiment.iterated.scores import conditions

    code = OwnCode(options.parts, options.allow_changed_code)
    lineage = Lineage.open(options.run, options.allow_import, code, device=options.device or "cpu")
    records = [lineage.record(number) for number in options.generations or [None]]
    first, last = (lineage.stored_generation(record) for record in (records[0], records[-1]))
    draws = conditions(lineage, last) if lineage.talk else {"all": Draw()}
    if options.condition not in draws:
        raise InputError(
            f"Generation {last.number} has no {options.condition} episodes. Use --condition all."
        )
    scenario, draw, seeds = (
        lineage.scenario,
        draws[options.condition],
        range(options.seed, options.seed + options.episodes),
    )
    if options.interactive:
        frames = iter(_converse(_guiding(lineage, last.number, draw), options.seed))
    elif last.others and len(records) == 1:  # two neighbours of a population
        seating = scenario.seats.in_pairs(lineage.population.spread(last.number, 1))
        frames = scenario.frames(last.members, seating, draw, seeds, options.sampled)
    else:
        frames = scenario.frames(
            [last.pupil, first.pupil], scenario.seats.paired(1), draw, seeds, options.sampled
        )
    return frames, f"play-{first.number}-{last.number}"


def _check(options: PlayOptions) -> None:
    options.check()
    if len(options.generations) > (1 if options.interactive else 2):
        raise InputError("Name one or two --generations, and only one with --interactive.")
    if not 1 <= options.episodes <= 100:
        raise InputError("--episodes must be from 1 to 100.")
    if options.interactive and (options.sampled or options.greedy):
        raise InputError("With --interactive you choose the actions. Leave out --sampled and --greedy.")
    if not 0 <= options.pause <= 60:
        raise InputError("--pause must be from 0 to 60 seconds.")
    if options.out and options.out.suffix.lower() not in (*CLIP_FORMATS, ".jsonl"):
        raise InputError(
            f"--out must end in {' or '.join(CLIP_FORMATS)} or .jsonl, not {options.out.name!r}."
        )
    if (options.show or options.interactive) and _wants_lines(options):
        raise InputError("--show and --interactive make frames, which a .jsonl file cannot hold. Use a .gif.")
    if options.out and options.out.exists():
        raise InputError(f"{options.out} exists already. Choose another --out.")


def _converse(guiding: "Guiding", seed: int) -> list["np.ndarray"]:
    """Let a person guide from the terminal. Returns the frames of every episode played."""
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
        except InputError as error:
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
    launch(main)
