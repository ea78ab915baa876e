"""What `experiment.evaluate` and `experiment.play` do with a gridworld run."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import torch

from experiment.errors import UserError
from experiment.gridworld.stored import StoredRun
from experiment.run_folder import RunFolder, to_json
from experiment.seeds import EVALUATION_SEED
from experiment.single import display
from experiment.single.filming import film
from experiment.single.rounds import UNIT
from experiment.single.scoring import RandomActor, play_episodes, score, worst

if TYPE_CHECKING:
    from experiment import evaluate as evaluate_command
    from experiment import play as play_command

_CLIP_STEPS = 200  # of an episode, so that a clip fits in memory


def evaluate(options: "evaluate_command.Options") -> None:
    torch.set_num_threads(1)
    stored = StoredRun.open(options.run, options.round, options.allow_import)
    environment = stored.environment(options.env, options.env_args, options.sampler, options.formula)
    count = options.evaluation_episodes
    if count is None:
        count = stored.settings.scoring.evaluation_episodes
    if not 1 <= count <= 1_000_000 or options.worst < 0 or not 0 <= options.seed < 2**23:
        raise UserError(
            "Give --evaluation-episodes from 1 to 1000000, --worst from 0, and --seed below 2^23."
        )
    playing = environment.make, count, stored.settings.ppo.discount, options.seed
    started = time.perf_counter()
    episodes = play_episodes(stored.model.actor(None if options.greedy else EVALUATION_SEED), *playing)
    seconds, frames = time.perf_counter() - started, sum(episode.length for episode in episodes)
    found, random = (
        score(episodes),
        score(play_episodes(RandomActor(stored.model.spaces["actions"]), *playing)),
    )
    lowest = worst(episodes, options.worst)
    if options.json:
        summary = RunFolder(options.run).read_json("summary.json")
        scores = {
            "frames": stored.record["step"],
            "eval": found,
            "random": random,
            "env": environment.id,
            "worst": lowest,
        }
        print(to_json(summary | scores, indent=2))
        return
    print(
        f"Round {stored.record[UNIT]} in {environment.id}: {count} episodes, {frames:,} frames "
        f"in {seconds:.1f} s ({frames / seconds:,.0f} a second)\n"
    )
    print(
        display.HEADING,
        display.row("random", random),
        display.row(stored.record["step"], found),
        "",
        sep="\n",
    )
    print(display.spread("return", found), display.spread("length", found), sep="\n")
    if lowest:
        print("\nThe worst episodes. To watch one: python -m experiment.play RUN --episodes 1 --seed SEED")
    for episode in lowest:
        print("  seed {seed}: return {return:.3f} in {length} steps".format(**episode))


def frames(options: "play_command.Options") -> Iterator[np.ndarray]:
    torch.set_num_threads(1)
    stored = StoredRun.open(options.run, options.round, options.allow_import)
    environment = stored.environment(options.env, options.env_args, options.sampler, options.formula)
    with environment.make("rgb_array") as env:
        if "rgb_array" not in env.metadata["render_modes"]:
            raise UserError(f"{environment.id} draws no frames. Use experiment.evaluate instead.")
        actor = stored.model.actor(None if options.greedy else EVALUATION_SEED)
        yield from film(actor, env, options.episodes, options.seed, _CLIP_STEPS)
