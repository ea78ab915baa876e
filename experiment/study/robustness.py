"""The set-ups in which a study's claims are judged again. Each is an ordinary study, in a subfolder."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from analysis.core import limits
from analysis.core.errors import InputError
from analysis.core.stored import LINEAGES, ROBUSTNESS, set_up_folder
from experiment.core.importing import using_code
from experiment.core.migration import study_defaults
from experiment.core.resolving import IdleSettingError
from experiment.core.run_folder import RunFolder
from experiment.core.settings import Values
from experiment.study.claims import claimed_conditions
from experiment.study.design import Condition, Design, label_of
from experiment.study.draws import Draw, next_draw
from experiment.study.options import Options
from experiment.study.own_code import with_code
from experiment.study.pipelines import Checked
from experiment.study.planning import check_condition
from experiment.study.preparing import Prepared, prepare
from experiment.study.sizes import common_size

Choice = dict[str, str]  # for entries of [vary], the name of the value that each has
_SEEDS = 5
_OTHER_TRIES = 20  # combinations in which a value is tried before it is refused
_MOST_PASSED_OVER = 500
# A lineage may be extended, so it takes these even while it has one generation.
_OF_LATER_GENERATIONS = (
    *("later_updates", "language_imitation", "moving_imitation", "imitation_smoothing", "imitation_rate"),
    *("taught_kinds", "drop_homonyms", "renew", "listener_updates", "teacher_rate", "same_agent"),
    *("turnover", "hand_over", "hand_over_args"),
)


def prepare_set_ups(design: Design, study: Prepared, options: Options) -> list[Prepared]:
    """Check the [vary] table, and prepare the set-ups that the `study` has and any more that are asked for.

    Its config gains the record of them. Nothing is written.
    """
    from analysis.runs.robustness import read_record

    begun = read_record(study.folder.path) if ROBUSTNESS in study.config else None
    stored = begun.model_dump() if begun else {}
    _check_request(design, stored, options)
    trials = _Trials(design, study, options)
    if design.vary:
        trials.check_values()
    if not (stored or options.robustness):
        return []
    seeds = study.config["seeds"]
    record: Values = {
        "vary": _described(design),
        "seeds": options.robustness_seeds or min(_SEEDS, len(seeds)),
        "set_ups": [],
        "passed_over": [],
    } | stored
    record["kept_by"] = trials.kept_by()
    if record["seeds"] > len(seeds):
        raise InputError(f"--robustness-seeds is above the study's {len(seeds)} seeds. Give no more.")
    if (options.robustness or 0) * record["seeds"] * len(trials.claimed) > limits.CELLS:
        raise InputError(f"That makes over {limits.CELLS:,} cells. Use fewer set-ups or seeds.")
    set_ups = [trials.prepared(number, entry) for number, entry in enumerate(record["set_ups"], 1)]
    while len(set_ups) < (options.robustness or 0) and (choice := _next_choice(design, record)):
        try:
            trials.checked(choice)
        except InputError as error:
            record["passed_over"].append({"values": choice, "error": str(error)})
            if len(record["passed_over"]) > _MOST_PASSED_OVER:
                raise InputError(
                    f"Over {_MOST_PASSED_OVER} set-ups from [vary] of {design.path} cannot run. Put settings "
                    f"that must suit each other in one group. In the last: {error}"
                ) from None
            continue
        # Set-ups take the seeds in turn, so that one lucky split does not count in them all.
        first = len(set_ups) * record["seeds"]
        own = [seeds[(first + place) % len(seeds)] for place in range(record["seeds"])]
        record["set_ups"].append({"values": choice, "seeds": own})
        set_ups.append(trials.prepared(len(set_ups) + 1, record["set_ups"][-1]))
    if not set_ups:
        raise InputError(
            f"No set-up from [vary] of {design.path} can run. {record['passed_over'][0]['error']}"
        )
    study.config[ROBUSTNESS] = record
    return set_ups


def draw_lines(study: Prepared, options: Options) -> list[str]:
    """What a terminal shows of a study's set-ups, before they run."""
    if not (record := study.config.get(ROBUSTNESS)):
        return []
    lines = [
        f"Set-up {number} has {_written(entry['values'])}."
        for number, entry in enumerate(record["set_ups"], 1)
    ]
    lines += [f"Passed over {_written(each['values'])}. {each['error']}" for each in record["passed_over"]]
    lines += [
        f"{setting} is not varied in {'; '.join(names)}, where the condition sets it."
        for setting, names in record["kept_by"].items()
    ]
    if len(record["set_ups"]) < (options.robustness or 0):
        lines.append(f"[vary] gives only {len(record['set_ups'])} different set-ups that can run.")
    return lines


def _check_request(design: Design, stored: Values, options: Options) -> None:
    for name, count, most in (
        ("--robustness", options.robustness, limits.SET_UPS),
        ("--robustness-seeds", options.robustness_seeds, limits.SEEDS),
    ):
        if count is not None and not (type(count) is int and 1 <= count <= most):
            raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {count!r}.")
    if stored and stored["vary"] != _described(design):
        raise InputError(
            f"{design.path} has changed its [vary] table, which is fixed once set-ups are drawn. "
            "Restore it, or choose a new --out."
        )
    if stored and options.robustness_seeds not in (None, stored["seeds"]):
        raise InputError(f"The study's set-ups have {stored['seeds']} seeds. Leave out --robustness-seeds.")
    if options.robustness_seeds and not (options.robustness or stored):
        raise InputError("--robustness-seeds has no effect without --robustness. Add that, or leave it out.")
    if options.robustness_seeds in (1, 2):
        raise InputError("A verdict needs 3 seeds. Give --robustness-seeds 3 or more.")
    if options.robustness and not design.vary:
        raise InputError(
            f"--robustness needs a [vary] table in {design.path}, with lines such as width = [32, 64]."
        )
    if options.robustness and not design.claims:
        raise InputError(
            "--robustness judges claims again, and this study has none. Claims are fixed when a study "
            "starts, so start one with [[claims]], in a new --out."
        )


def _described(design: Design) -> Values:
    """The [vary] table as text, which code has too."""
    return {
        name: {
            label: {setting: label_of(value) for setting, value in settings.items()}
            for label, settings in values.items()
        }
        for name, values in design.vary.items()
    }


def _written(choice: Choice) -> str:
    return ", ".join(f"{name}={label}" for name, label in choice.items())


def _next_choice(design: Design, record: Values) -> Choice | None:
    labels = {name: list(values) for name, values in design.vary.items()}

    def draws(entries: list[Values]) -> list[Draw]:
        return [tuple(labels[name].index(each["values"][name]) for name in labels) for each in entries]

    sizes = [len(each) for each in labels.values()]
    draw = next_draw(sizes, draws(record["set_ups"]), draws(record["passed_over"]))
    return {name: labels[name][place] for name, place in zip(labels, draw, strict=True)} if draw else None


@dataclass
class _Trials:
    """Tries the conditions that a study's claims name with values from its [vary] table."""

    design: Design
    study: Prepared
    options: Options
    _done: dict[str, list[tuple[Condition, Checked]]] = field(default_factory=dict)
    _working: set[tuple[str, str]] = field(default_factory=set)  # values that ran in some trial
    _acting: set[str] = field(default_factory=set)  # settings that had an effect in some trial
    _lacking: dict[str, str] = field(default_factory=dict)  # what others would need for one

    @property
    def claimed(self) -> list[Condition]:
        names = {name for claim in self.design.claims for name in claimed_conditions(claim)}
        return [each for each in self.design.conditions if each.name in names or not names]

    def kept_by(self) -> dict[str, list[str]]:
        """The varied settings that some conditions set for themselves, each with those conditions."""
        settings = [name for values in self.design.vary.values() for each in values.values() for name in each]
        kept = {name: [each.name for each in self.claimed if each.sets(name)] for name in settings}
        return {name: conditions for name, conditions in kept.items() if conditions}

    def check_values(self) -> None:
        """Refuses a value that runs in no set-up that is tried, and a setting that has an effect in none."""
        vary, place = self.design.vary, f"[vary] of {self.design.path}"
        drawn = {setting for values in vary.values() for each in values.values() for setting in each}
        for setting in drawn & {
            each.get("rises_with", each.get("falls_with")) for each in self.design.claims
        }:
            raise InputError(f"A claim is of a trend in {setting}, so {place} cannot draw it. Remove it.")
        for setting, names in self.kept_by().items():
            if len(names) == len(self.claimed):
                raise InputError(
                    f"{setting} in {place} would have no effect, since every condition that is judged sets "
                    "it. Remove it."
                )
        labels, rng = {name: list(values) for name, values in vary.items()}, np.random.default_rng(0)
        for turn in range(max(map(len, labels.values()))):  # most tables need no trials but these few
            with suppress(InputError):
                self.checked({name: each[turn % len(each)] for name, each in labels.items()})
        others: list[Choice] = [{}]
        others += [
            {name: each[rng.integers(len(each))] for name, each in labels.items()}
            for _ in range(_OTHER_TRIES)
        ]
        for name, values in vary.items():
            for label in values:
                self._check_value(name, label, others)
        for setting, needs in self._lacking.items():
            if setting not in self._acting:
                raise InputError(
                    f"{setting} in {place} would have no effect, so remove it. It needs {needs}."
                )

    def checked(self, choice: Choice) -> list[tuple[Condition, Checked]]:
        """Each condition with the values of this `choice`, and its check. Fails if one cannot run."""
        if (key := repr(sorted(choice.items()))) not in self._done:
            drawn = {
                setting: value
                for name, label in choice.items()
                for setting, value in self.design.vary[name][label].items()
            }
            fitted = [self._fitted(each.varied(drawn)) for each in self.claimed]
            for varied, plain in zip(fitted, self.checked({}), strict=True) if choice else ():
                _check_own_settings(varied, plain, drawn, self.design.pipeline)
            self._done[key] = fitted
            self._working.update(choice.items())
            for condition, checked in self._done[key]:
                idle = _idle(condition, checked, self.design.pipeline)
                for setting in (each for each in drawn if not condition.sets(each)):
                    if needs := idle.get(setting.partition(".")[0]):
                        self._lacking.setdefault(setting, needs)
                    else:
                        self._acting.add(setting)
        return self._done[key]

    def prepared(self, number: int, entry: Values) -> Prepared:
        """The set-up of this `number`, from its `entry` in the study's record."""
        config, tried = self.study.config, self.checked(entry["values"])
        design = replace(self.design, conditions=[each for each, _ in tried], seeds=entry["seeds"], vary={})
        folder = RunFolder(set_up_folder(self.study.folder.path, number))
        # Conditions that no claim names may have set the study's size. It stays, unless the draw changes it.
        plain, drawn = (common_size([each.size for _, each in trial]) for trial in (self.checked({}), tried))
        size = {name: each for name, each in config.get("size", {}).items() if name in drawn}
        inherited = {
            "name": f"{config['name']}, set-up {number}",
            "defaults": study_defaults(config),
            "size": {name: each for name, each in size.items() if drawn[name] == plain.get(name)},
        }
        options = replace(self.options, out=folder.path, seeds=())
        with warnings.catch_warnings(action="ignore"):  # the study itself has given them
            set_up = prepare(design, folder, options, config["command"], inherited)
        return replace(set_up, cells=[replace(cell, set_up=number) for cell in set_up.cells])

    def _check_value(self, name: str, label: str, others: list[Choice]) -> None:
        """Try a value beside the `others`, until it has run and its settings have had an effect."""
        errors = []
        for choice in others:
            if (name, label) in self._working and self._acting.issuperset(self.design.vary[name][label]):
                return
            try:
                self.checked(choice | {name: label})
            except InputError as error:
                errors.append(error)
        if (name, label) not in self._working:
            raise InputError(f"{name}={label} in [vary] of {self.design.path} cannot be used. {errors[0]}")

    def _fitted(self, condition: Condition) -> tuple[Condition, Checked]:
        """The `condition` and its check, without any shared setting that a draw has left with no effect."""
        design, codes = with_code(
            replace(self.design, conditions=[condition]), {}, self.study.folder, self.options
        )
        try:
            with using_code(codes), warnings.catch_warnings(action="ignore"):
                return condition, check_condition(design, self.study.config, self.options)
        except IdleSettingError as error:
            if error.setting not in condition.settings or error.setting in condition.own:
                raise
            rest = {name: value for name, value in condition.settings.items() if name != error.setting}
        return self._fitted(replace(condition, settings=rest))


def _check_own_settings(
    varied: tuple[Condition, Checked], plain: tuple[Condition, Checked], drawn: Values, pipeline: str
) -> None:
    """Refuses a draw that undoes what a condition sets, since its contrast would then be of nothing."""
    condition, idle_anyway = varied[0], _idle(*plain, pipeline)
    undone = {name: f"It needs {needs}." for name, needs in _idle(*varied, pipeline).items()}
    for name in (each for each in drawn if "_args." in each and not condition.sets(each)):
        undone[name.rpartition(".")[2]] = f"{name} overrides it."
    for setting in (each for each in condition.own if each in undone and each not in idle_anyway):
        raise InputError(f"The {setting} of {condition.name!r} would have no effect. {undone[setting]}")


def _idle(condition: Condition, checked: Checked, pipeline: str) -> dict[str, str]:
    """The settings without effect in a `condition`, each with what it needs."""
    idle = {name: needs.what for name, needs in checked.resolved.idle.items()}
    if pipeline == LINEAGES and checked.resolved.settings.lineage.generations == 1:
        idle |= dict.fromkeys(_OF_LATER_GENERATIONS, "--generations above 1")
    if pipeline == LINEAGES and condition.settings.get("speaker") and condition.settings.get("listener"):
        idle["learner"] = "a condition that leaves its speaker or its listener open"
    return idle
