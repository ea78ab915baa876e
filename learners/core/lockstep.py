"""Code that is written for one run, in a batch of runs.

`in_lockstep` runs a job for each. A job that reaches `jointly` waits there for the others, and their calls
are then computed as one. So a game or a hand-over never sees a batch, and still gains its speed.
"""

import contextvars
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Job(greenlet):
    pass


def in_lockstep(job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`job(item)` for each of the `items`. The jobs take turns in this thread, always in the same order."""
    if len(items) == 1 and not isinstance(getcurrent(), _Job):
        return [contextvars.copy_context().run(job, items[0])]
    jobs = [_Job(job) for _ in items]
    for each in jobs:
        each.gr_context = contextvars.copy_context()
    try:
        return _take_turns(jobs, items)
    finally:
        for each in jobs:
            each.throw()  # after an error, those that wait must unwind now, and not when they are collected


def _take_turns(jobs: list[_Job], items: Sequence[Any]) -> list[Any]:
    latest: list[Any] = [each.switch(item) for each, item in zip(jobs, items, strict=True)]
    while waiting := [place for place, each in enumerate(jobs) if not each.dead]:
        alike = defaultdict(list)
        for place in waiting:
            alike[latest[place][:2]].append(place)
        for (compute, _), places in alike.items():
            results = compute([latest[place][2] for place in places])
            for place, result in zip(places, results, strict=True):
                latest[place] = jobs[place].switch(result)
    return latest


def jointly(compute: Callable[[list[Item]], Sequence[Result]], item: Item, key: Hashable = None) -> Result:
    """This `item`'s result from `compute`, which gets the items of all jobs that wait with an equal `key`."""
    job: Any = getcurrent()
    return job.parent.switch((compute, key, item)) if isinstance(job, _Job) else compute([item])[0]
