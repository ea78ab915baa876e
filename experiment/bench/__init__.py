"""Speed beside the peers, measured in one run: `python -m experiment.bench [NAME...]`."""

import contextlib
import io
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import tyro

from analysis.core.errors import InputError
from experiment.core.command import read_options
from experiment.core.pretrained import need_llm_extra
from experiment.core.run_folder import RunFolder, to_json
from experiment.iterated import train_batch
from scenarios.core.extras import need_extra

__all__: list[str] = []

_PEER_WORLDS, _PEER_STEPS = 16, 500
_LENGTH: dict[str, Any] = {"generations": 1, "first_updates": 20, "evaluation_episodes": 100}
_LENGTH |= {"worlds": 1024, "epochs": 2, "minibatches": 1}
_IN_A_BATCH = {"worlds": 256, "first_updates": 15}
EQUAL = {"learner": "recurrent", "memory": "none", "prediction": False, "width": 64, "layers": 2}
EQUAL |= {"critic_per_world": True}  # as the peer's is
# BenchMARL's hidden layers: as ours are there, and with about as many weights as our default network has.
_EQUAL_WIDTHS, _SHRUNK_WIDTHS = (64, 64), (7,)
_RACE_SEEDS = range(100, 105)
_BARE = {"report": False, "device": "cpu"}
_LINEAGES = 16
_GRID, _GRID_FRAMES = "MiniGrid-DoorKey-5x5-v0", 20 * 2048
_GET_EGG = (
    "This needs EGG, which is not on PyPI. Run: "
    "pip install --no-deps editdistance git+https://github.com/facebookresearch/EGG.git"
)
_GET_JAXMARL = "This needs JaxMARL. Run: pip install jaxmarl && pip install --upgrade gymnasium"
_MORE_RATIOS = {
    "ratio_with_a_critic_per_agent": "with our default critic, which runs for each agent and sees all",
    "ratio_with_a_teacher": "over two generations, with imitation and the teacher's network",
    "default_ratio": "with our default network, and the peer's shrunk to match",
    "ratio_to_encoding_once": "a peer that encodes each prompt once",
    "batched_ratio": "in a batch of 8 lineages",
    "ratio_without_repeats": "with a new scene in every world",
    "ratio_at_250": "with batches of 250 on both sides",
    "ratio_at_250_in_short_epochs": "with those, where EGG's file lists each meaning once",
    "ratio_of_16_seeds": "in a batch of 16 lineages, in total",
    "gumbel_ratio": "with Gumbel-softmax on both sides",
}


@dataclass(frozen=True)
class Options:
    """Measure speed beside the peers. A ratio says how many times as fast we are, with equal threads."""

    names: tyro.conf.Positional[tuple[str, ...]] = ()
    """Benchmarks to run: plain, supersuit, benchmarl, batched, jaxmarl, time_to_return, egg, torch_ac, llm.
    Default: all."""
    json: bool = False
    """Print {NAME: {"ratio": ...}}."""


def supersuit() -> dict[str, Any]:
    """The default lineage, learning included, beside SuperSuit only stepping mpe2's simple_reference."""
    need_extra("bench", "mpe2")
    return _compare(lambda: lineage_rate(1), _stepping_rate)


def benchmarl() -> dict[str, Any]:
    """One lineage beside BenchMARL's MAPPO on VMAS's simple_reference, learning included on both sides.

    Actor and critic have two hidden layers of 64 on both sides, and one network plays every seat.
    """
    found = _beside_benchmarl(1, EQUAL, _EQUAL_WIDTHS)
    # A second generation, with imitation at the default's share of its updates.
    later = lineage_rate(
        1,
        **EQUAL | _LENGTH | {"generations": 2, "later_updates": 20},
        language_imitation=15,
        moving_imitation=15,
    )
    per_agent = lineage_rate(1, **EQUAL | _LENGTH | {"critic_per_world": False})
    small = _beside_benchmarl(1, {}, _SHRUNK_WIDTHS)
    return found | {
        "ratio_with_a_critic_per_agent": per_agent / found["peer"],
        "ratio_with_a_teacher": later / found["peer"],
        "default_ratio": small["ratio"],
        "default": small,
    }


def batched() -> dict[str, Any]:
    """Sixteen such lineages in one batch, in total."""
    found = _beside_benchmarl(_LINEAGES, EQUAL | _IN_A_BATCH, _EQUAL_WIDTHS)
    small = _beside_benchmarl(_LINEAGES, _IN_A_BATCH, _SHRUNK_WIDTHS)
    return found | {"default_ratio": small["ratio"], "default": small}


def jaxmarl() -> dict[str, Any]:
    """One lineage beside IPPO on JaxMARL's simple_reference, with compiling left out.

    Actor and critic have two hidden layers of 64 on both sides, and the critic sees one agent's observation.
    """
    if not find_spec("jaxmarl"):
        raise InputError(_GET_JAXMARL)
    from experiment.bench import jaxmarl_peer

    settings = EQUAL | {"critic_per_world": False}
    found = _beside(jaxmarl_peer, 1, settings | {"central_critic": False}, _EQUAL_WIDTHS)
    return found | {"ratio_with_a_critic_per_agent": lineage_rate(1, **_LENGTH | settings) / found["peer"]}


def time_to_return() -> dict[str, Any]:
    """The median CPU time in which each learns VMAS's simple_reference to a fixed return."""
    need_extra("bench", "benchmarl", "vmas")
    from experiment.bench import benchmarl_peer, race

    pairs = [(race.ours(race.RECIPE, s), benchmarl_peer.race(race.RECIPE, s)) for s in _RACE_SEEDS]
    runs = dict(zip(("our_runs", "peer_runs"), zip(*pairs, strict=True), strict=True))
    ours, peer = (statistics.median(run["seconds"] for run in side) for side in runs.values())
    weights = {"our_weights": pairs[0][0]["weights"], "peer_weights": pairs[0][1]["weights"]}
    unit = f"s to a return of {race.RETURN:g}"
    if missed := sum(not run["reached"] for pair in pairs for run in pair):
        unit += f", but {missed} runs were stopped short of it"
    return {"ratio": peer / ours, "ours": ours, "peer": peer, "unit": unit, **weights, **runs}


def plain() -> dict[str, Any]:
    """The default one-shot game beside a plain torch loop of equal sizes, over a first generation."""
    from experiment.bench import plain_loop

    def ours(lineages: int, updates: int) -> dict[str, Any]:
        settings = {"scenario": "signalling", "generations": 1, "first_updates": updates}
        return _compare(
            lambda: lineage_rate(lineages, "episodes", **settings), lambda: plain_loop.training_rate(750)[0]
        )

    return ours(1, 1500) | {"unit": "episodes/s", "ratio_of_16_seeds": ours(_LINEAGES, 300)["ratio"]}


def egg() -> dict[str, Any]:
    """One signalling lineage beside EGG's basic_games, both with GRUs that are trained by REINFORCE.

    Ours plays each scene in 4 worlds, as it does by default. The other ratios change one thing each.
    """
    if not find_spec("egg"):
        raise InputError(_GET_EGG)
    from experiment.bench import egg_peer as peer

    equal = {
        "scenario": "signalling",
        "attributes": [peer.VALUES] * peer.ATTRIBUTES,
        "train_kinds": peer.VALUES**peer.ATTRIBUTES,
        "vocabulary": peer.VOCABULARY,
        "message_length": peer.LENGTH,
        "variable_length": True,
        "learner": "gru",
        "feedback": "target",
        "width": peer.WIDTH,
        "worlds": peer.BATCH,
        "generations": 1,
        "first_updates": 400,
    }

    def ours(lineages: int = 1, **changes: Any) -> float:
        return lineage_rate(lineages, "episodes", **equal | changes)

    found = _compare(ours, lambda: peer.training_rate("rf"))
    return found | {
        "unit": "episodes/s",
        "batched_ratio": ours(_LINEAGES // 2) / found["peer"],
        "ratio_without_repeats": ours(repeats=1) / found["peer"],
        "ratio_at_250": (small := ours(worlds=250, first_updates=3000)) / peer.training_rate("rf", 250),
        "ratio_at_250_in_short_epochs": small / peer.training_rate("rf", 250, 50, equal["train_kinds"]),
        "gumbel_ratio": ours(feedback="gumbel", first_updates=100) / peer.training_rate("gs"),
    }


def torch_ac() -> dict[str, Any]:
    """`experiment.grid` beside torch-ac, with its network and settings. Its workers may use every core.

    Only our side has the fast MiniGrid view.
    """
    need_extra("bench", "torch_ac", "minigrid")
    from experiment.bench.torch_ac_peer import training_rate
    from experiment.grid import train

    def ours() -> float:
        with _scratch() as scratch:
            run = train(env=_GRID, preset="published", frames=_GRID_FRAMES, out=scratch, **_BARE)
            summary = RunFolder(run).read_json("summary.json")
        return summary["frames"] / summary["seconds"]

    return _compare(ours, lambda: training_rate(_GRID, _GRID_FRAMES // 2)) | {"unit": "frames/s"}


def llm() -> dict[str, Any]:
    """Flan-T5 small scoring 6 actions after 250 tokens, beside a forward pass for each action."""
    need_llm_extra()
    from experiment.bench.scoring import scoring_rates

    rates = scoring_rates()
    ours, peer, once = rates["ours"], rates["peer"], rates["encoding once"]
    return {
        "ratio": ours / peer,
        "ours": ours,
        "peer": peer,
        "unit": "decisions/s",
        "ratio_to_encoding_once": ours / once,
    }


def lineage_rate(lineages: int, count: str = "step", /, **settings: Any) -> float:
    """World steps, or episodes, per second of training, imitation included, in total over one batch."""
    with _scratch() as scratch:
        batch = [{**settings, **_BARE, "seed": seed, "out": scratch / str(seed)} for seed in range(lineages)]
        runs = [
            RunFolder(run).read_json("summary.json")["generations"] for run in train_batch(batch, "bench")
        ]
    done = [run[-1]["step"] if count == "step" else sum(each[count] for each in run) for run in runs]
    return sum(done) / sum(each["seconds"] for run in runs for each in run)


def _beside_benchmarl(lineages: int, settings: dict[str, Any], widths: tuple[int, ...]) -> dict[str, Any]:
    need_extra("bench", "benchmarl", "vmas")
    from experiment.bench import benchmarl_peer

    return _beside(benchmarl_peer, lineages, settings, widths)


def _beside(peer: Any, lineages: int, settings: dict[str, Any], widths: tuple[int, ...]) -> dict[str, Any]:
    """`peer` is a module with `best_worlds` and `training_rate`."""
    from experiment.iterated.lineage import Lineage
    from experiment.iterated.resolve import resolve

    settings, peers = _LENGTH | settings, []
    worlds = peer.best_worlds(settings["epochs"], widths)

    def peer_rate() -> float:
        peers.append(peer.training_rate(worlds, settings["epochs"], widths))
        return peers[-1]["rate"]

    return _compare(lambda: lineage_rate(lineages, **settings), peer_rate) | {
        "our_weights": sum(each.numel() for each in Lineage(resolve(settings)).new_agent(0).parameters()),
        "peer_weights": peers[0]["weights"],
        "our_worlds": lineages * settings["worlds"],
        "peer_worlds": worlds,
    }


def _compare(our_rate: Callable[[], float], peer_rate: Callable[[], float]) -> dict[str, Any]:
    # Before and after, so that a machine whose load drifts favours neither side.
    before, ours, after = peer_rate(), our_rate(), peer_rate()
    peer = (before + after) / 2
    return {"ratio": ours / peer, "ours": ours, "peer": peer, "unit": "world steps/s"}


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        yield Path(scratch)


def _stepping_rate() -> float:
    import numpy as np
    from mpe2 import simple_reference_v3
    from supersuit import concat_vec_envs_v1, pettingzoo_env_to_vec_env_v1

    one = pettingzoo_env_to_vec_env_v1(simple_reference_v3.parallel_env())
    with contextlib.closing(concat_vec_envs_v1(one, _PEER_WORLDS, num_cpus=0)) as envs:
        envs.reset(seed=0)
        actions = np.random.default_rng(0).integers(envs.action_space.n, size=(_PEER_STEPS, envs.num_envs))
        started = time.perf_counter()
        for step in actions:
            envs.step(step)
        return _PEER_WORLDS * _PEER_STEPS / (time.perf_counter() - started)


_BENCHMARKS: dict[str, Callable[[], dict[str, Any]]] = {
    each.__name__: each
    for each in (plain, supersuit, benchmarl, batched, jaxmarl, time_to_return, egg, torch_ac, llm)
}


def main(argv: Sequence[str] | None = None) -> None:
    options = read_options("experiment.bench", Options, argv)
    for name in options.names:
        if name not in _BENCHMARKS:
            raise InputError(f"There is no benchmark {name!r}. Choose from: {', '.join(_BENCHMARKS)}.")
    names = list(options.names or _BENCHMARKS)
    for name, advice in {"egg": _GET_EGG, "jaxmarl": _GET_JAXMARL}.items():
        if not options.names and not find_spec(name):
            print(f"{name} is left out. {advice}", file=sys.stderr)
            names.remove(name)
    results = {name: _BENCHMARKS[name]() for name in names}
    if options.json:
        print(to_json(results, indent=2))
        return
    for name, found in results.items():
        print("{name}: {ratio:.1f}x ({ours:,.1f} against {peer:,.1f} {unit})".format(name=name, **found))
        if "our_weights" in found:
            print("{name}: {our_weights:,} against {peer_weights:,} weights".format(name=name, **found))
        for key in filter(found.__contains__, _MORE_RATIOS):
            print(f"{name}: {found[key]:.1f}x {_MORE_RATIOS[key]}")
