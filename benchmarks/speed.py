"""Each learner alone, in a batch, and at the processor's limit: `python -m benchmarks.speed [NAME...]`.

The limit is the rate if the learner's matrix products ran as fast as one large one, and all else were free.
"""

import sys
import time
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from experiment.bench import EQUAL, lineage_rate
from experiment.iterated.resolve import resolve

LEARNERS: dict[str, dict[str, Any]] = {
    **{name: {"learner": name} for name in ("additive", "mlp", "gru", "lstm", "transformer", "recurrent")},
    "benchmarl": EQUAL | {"worlds": 1024, "epochs": 2, "minibatches": 1},
}
_ONE, _BATCH, _STEPS = {"generations": 1, "evaluation_episodes": 2, "measure_episodes": 2}, 8, 25
_PRODUCTS = ("mm", "bmm", "matmul", "addmm", "baddbmm")


class Counting(TorchDispatchMode):
    """Multiplications and additions in matrix products, apart from those inside attention."""

    total = 0

    def __torch_dispatch__(
        self, operation: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        result = operation(*arguments, **keywords or {})
        if operation.overloadpacket.__name__.rstrip("_") in _PRODUCTS:
            self.total += 2 * result.numel() * arguments[-2].shape[-1]
        return result


def operations_per_step(settings: dict[str, Any]) -> float:
    totals = []
    for updates in 1, 2:  # the difference leaves out the scoring
        with Counting() as counted:
            lineage_rate(1, **settings, **_ONE, first_updates=updates)
        totals.append(counted.total)
    return (totals[1] - totals[0]) / (resolve(settings).world.worlds * _STEPS)


def peak() -> float:
    """Operations per second on one thread."""
    torch.set_num_threads(1)
    square, seconds = torch.randn(2048, 2048), []
    for _ in range(5):
        started = time.perf_counter()
        square @ square
        seconds.append(time.perf_counter() - started)
    return 2 * 2048**3 / min(seconds)


if __name__ == "__main__":
    print(f"One large product: {(most := peak()) / 1e9:.0f} GFLOP/s")
    for name in sys.argv[1:] or LEARNERS:
        alone = lineage_rate(1, **LEARNERS[name], **_ONE, first_updates=30)
        batch = lineage_rate(_BATCH, **LEARNERS[name], **_ONE, first_updates=8)
        limit = most / operations_per_step(LEARNERS[name])
        print(
            f"{name}: {alone:,.0f} world steps/s alone ({alone / limit:.0%} of the limit), "
            f"{batch:,.0f} in a batch of {_BATCH} ({batch / limit:.0%})",
            flush=True,
        )
