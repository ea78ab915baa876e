"""What `experiment.evaluate` and `experiment.play` do with a single agent's run."""

import time
from collections.abc import Iterator

import numpy as np

from analysis.core.errors import InputError
from experiment.core.options import EvaluateOptions, PlayOptions
from experiment.core.recorder import Record
from experiment.core.run_folder import RunFolder, to_json
from experiment.core.seeds import EVALUATION_SEED
from experiment.single import display
from experiment.single.environment import Environment
from experiment.single.filming import film, steps
from experiment.single.model import Model
from experiment.single.rounds import UNIT
from experiment.single.scoring import RandomActor, play_episodes, score, worst

_CLIP_STEPS = 200  # of an episode, so that a clip fits in memory


def episode_count(options: EvaluateOptions, model: Model) -> int:
    count = options.evaluation_episodes
    if count is None:
        count = model.settings.scoring.evaluation_episodes
    if not 1 <= count <= 1_000_000 or options.worst < 0:
        raise InputError("Give --evaluation-episodes from 1 to 1000000, and --worst from 0.")
    return count


def evaluate(options: EvaluateOptions, model: Model, record: Record, environment: Environment) -> None:
    count = episode_count(options, model)
    playing = environment.make, count, model.settings.ppo.discount, options.seed
    started = time.perf_counter()
    episodes = play_episodes(model.actor(None if options.greedy else EVALUATION_SEED, environment), *playing)
    seconds, frames = time.perf_counter() - started, sum(episode.length for episode in episodes)
    found, random = (
        score(episodes),
        score(play_episodes(RandomActor(environment.count_actions()), *playing)),
    )
    lowest = worst(episodes, options.worst)
    if options.json:
        summary = RunFolder(options.run).read_json("summary.json")
        scores = {
            "frames": record["step"],
            "eval": found,
            "random": random,
            "env": environment.id,
            "worst": lowest,
        }
        print(to_json(summary | scores, indent=2))
        return
    print(
        f"Round {record[UNIT]} in {environment.id}: {count} episodes, {frames:,} frames "
        f"in {seconds:.1f} s ({frames / seconds:,.0f} a second)\n"
    )
    print(
        display.HEADING,
        display.row("random", random),
        display.row(record["step"], found),
        "",
        sep="\n",
    )
    print(display.spread("return", found), display.spread("length", found), sep="\n")
    if lowest:
        print(
            "\nThe worst episodes. To watch from one's start, give experiment.play the same run, round and\n"
            "environment, and --episodes 1 --seed SEED. The moves repeat only with --greedy in both commands."
        )
    for episode in lowest:
        print("  seed {seed}: return {return:.3f} in {length} steps".format(**episode))


def frames(options: PlayOptions, model: Model, environment: Environment) -> Iterator[np.ndarray]:
    if options.interactive:
        return model.play_interactively(environment, options.seed, options.episodes)
    return film(model, environment, options.episodes, _CLIP_STEPS, options.seed, options.greedy)


def json_lines(options: PlayOptions, model: Model, environment: Environment) -> str:
    actor = model.actor(None if options.greedy else EVALUATION_SEED, environment)
    with environment.make() as env:
        seeds = range(options.seed, options.seed + options.episodes)
        lines = [to_json(step) + "\n" for seed in seeds for step in steps(actor, env, seed)]
    return "".join(lines)
