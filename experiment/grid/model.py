"""A gridworld agent's network."""

from experiment.core.settings import Values
from experiment.grid.environments import GridEnvironment
from experiment.grid.resolve import resolve
from experiment.grid.settings import Settings
from experiment.single.model import Model
from learners.core.layout import Layout
from learners.grid.goals import GoalSeeker
from learners.grid.network import GridNetwork
from learners.grid.task import GridTask
from scenarios.grid import WORDS, Rows
from scenarios.ltl import ARITIES


class GridModel(Model):
    """`spaces` come from `GridEnvironment.describe`."""

    resolve = resolve
    own_options = ("sampler", "formula")
    settings: Settings
    rows: Rows

    def __init__(self, settings: Settings, spaces: Values) -> None:
        self.rows = Rows.described(spaces["observations"])
        super().__init__(settings, spaces)

    def environment(
        self, env: str | None = None, env_args: Values | None = None, **logic: str
    ) -> GridEnvironment:
        chosen = GridEnvironment.named(self.settings).changed(env, env_args, **logic)
        chosen.check_fits(self.spaces)
        return chosen

    def _make_network(self) -> GridNetwork | GoalSeeker:
        rows, goals = self.rows, self.settings.stored_goals
        task = GridTask(Layout(rows.layout), self.spaces["actions"], rows.image_values, WORDS, ARITIES)
        return (
            GoalSeeker(task, self.settings.model, goals)
            if goals.goals
            else GridNetwork(task, self.settings.model)
        )
