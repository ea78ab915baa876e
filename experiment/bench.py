"""Speed beside the peers, measured in one run: `python -m experiment.bench [NAME...]`."""

import contextlib
import importlib.util
import io
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tyro

from experiment.command import run_command
from experiment.errors import UserError
from experiment.iterated import train
from experiment.run_folder import RunFolder, to_json

__all__: list[str] = []

_PEER_WORLDS, _PEER_STEPS = 16, 500


@dataclass(frozen=True)
class Options:
    """Measure speed beside the peers. A ratio is our rate over the peer's, with one thread each."""

    names: tyro.conf.Positional[tuple[str, ...]] = ()
    """Benchmarks to run: supersuit. Default: all."""
    json: bool = False
    """Print {NAME: {"ratio": ...}}."""


def supersuit() -> dict[str, Any]:
    """The default lineage, learning included, beside SuperSuit only stepping mpe2's simple_reference."""
    if importlib.util.find_spec("mpe2") is None:
        raise UserError('This benchmark needs mpe2. In the project\'s folder, run: pip install ".[bench]"')
    # Before and after, so that a machine whose load drifts favours neither side.
    before, ours, after = _stepping_rate(), _training_rate(), _stepping_rate()
    peer = (before + after) / 2
    return {"ratio": ours / peer, "ours": ours, "peer": peer, "unit": "world steps/s"}


def _training_rate() -> float:
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        folder = RunFolder(train(out=Path(scratch, "run"), report=False, device="cpu"))
        generations = folder.read_json("summary.json")["generations"]
    return generations[-1]["step"] / sum(generation["seconds"] for generation in generations)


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


_BENCHMARKS: dict[str, Callable[[], dict[str, Any]]] = {"supersuit": supersuit}


def main(argv: Sequence[str] | None = None) -> None:
    options = tyro.cli(Options, args=argv, prog="python -m experiment.bench")
    for name in options.names:
        if name not in _BENCHMARKS:
            raise UserError(f"There is no benchmark {name!r}. Choose from: {', '.join(_BENCHMARKS)}.")
    results = {name: _BENCHMARKS[name]() for name in options.names or _BENCHMARKS}
    if options.json:
        print(to_json(results, indent=2))
        return
    for name, found in results.items():
        print("{name}: {ratio:.1f}x ({ours:,.0f} against {peer:,.0f} {unit})".format(name=name, **found))


if __name__ == "__main__":
    run_command(main)
