"""Our hand-overs, each written as a user's is. docs/populations.md describes them."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

from experiment.iterated.lineage_view import LineageView
from experiment.iterated.loading import LoadedAgent
from experiment.iterated.meanings import Meaning


def replace_by_pupils(
    lineage: LineageView, newcomers: Sequence[int], renew: str, taught: int | None, drop_homonyms: bool
) -> list[LoadedAgent]:
    """The default hand-over. The `newcomers` imitate their neighbours, and the rest live on.

    --turnover chooses the newcomers, and with --same-agent there are none.
    """
    elders = [lineage.agent(lineage.number - 1, member) for member in range(lineage.population)]

    def pupil_for(member: int) -> LoadedAgent:
        pupil = lineage.new_agent(member)
        if renew != "both":
            pupil.load_state_dict(elders[member].state_dict() | pupil.state_dict(renew))
        teachers = [elders[each] for each in lineage.neighbours(member)]
        shown = (
            partial(bottleneck, lineage, member, taught, drop_homonyms) if taught or drop_homonyms else None
        )
        return lineage.teach(pupil, teachers, meanings=shown, role=renew)

    pupils = dict(zip(newcomers, lineage.map(pupil_for, newcomers), strict=True))
    return [pupils.get(member, elder) for member, elder in enumerate(elders)]


def bottleneck(
    lineage: LineageView, member: int, count: int | None, drop_homonyms: bool, teacher: LoadedAgent
) -> list[Meaning]:
    """The meanings that a `teacher` shows a newcomer. The draw is the same for all its teachers."""
    shown = lineage.sample_meanings(count, member)
    if not drop_homonyms:
        return shown
    distinct = list(dict(zip(teacher.speak(shown), shown, strict=True)).values())
    # If too few are left to fill a scene, some homonyms must stay.
    homonyms = (meaning for meaning in shown if not any(meaning is kept for kept in distinct))
    return [*distinct, *islice(homonyms, max(0, lineage.fewest_meanings - len(distinct)))]


def seeded(lineage: LineageView) -> list[LoadedAgent]:
    """Seeded iterated learning (Lu et al., 2020): each agent, as it was before play, imitates what it became.

    A short lesson passes on what play made regular, and leaves its accidents behind.
    """

    def pupil_for(member: int) -> LoadedAgent:
        pupil = lineage.agent(lineage.number - 1, member, before_play=True)
        return lineage.teach(pupil, lineage.agent(lineage.number - 1, member))

    return lineage.map(pupil_for, range(lineage.population))
