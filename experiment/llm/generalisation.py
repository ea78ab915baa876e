"""`experiment.evaluate --generalisation`: how a language agent copes with what it never trained on."""

from dataclasses import asdict

import pandas as pd

from analysis.runs.agent_intervals import interval
from experiment.core.options import EvaluateOptions
from experiment.core.recorder import Record
from experiment.core.run_folder import RunFolder, to_json
from experiment.core.seeds import EVALUATION_SEED
from experiment.llm.model import LanguageModel, wording_of
from experiment.single.commands import episode_count
from experiment.single.environment import Environment
from experiment.single.scoring import Episode, RandomActor, play_episodes, score
from scenarios.babyai_text.wording import ACTION_SETS, SWAPS
from scenarios.grid import HELD_OUT_LEVELS


def choose_tests(model: LanguageModel, own: Environment) -> dict[str, Environment]:
    """Those that apply to an agent with this level and wording."""
    wording, tests = wording_of(own), {"no change": own}
    if wording.language != "english":
        return tests | {"english": own.given(language="english")}

    def level(name: str) -> Environment:
        return model.environment(name, asdict(wording))

    renames = set(wording.action_names) & set(ACTION_SETS["canonical"])
    tests |= {f"swap {name}": own.given(swap=name) for name in SWAPS if name != "actions" or renames}
    if len(wording.action_names) >= 6:
        if own.id in HELD_OUT_LEVELS:
            tests["unseen combinations"] = level("BabyAI-MixedTestLocal-v0")
        if own.id != "BabyAI-PickUpSeqPickUpLocal-v0":
            tests["new composition"] = level("BabyAI-PickUpSeqPickUpLocal-v0")
    go_to = own
    if not own.id.startswith("BabyAI-GoToLocal"):
        go_to = tests["go to, english"] = level("BabyAI-GoToLocal-v0")
    return tests | {"go to, french": go_to.given(language="french", swap=None)}


def evaluate(
    options: EvaluateOptions, model: LanguageModel, record: Record, environment: Environment
) -> None:
    count, found = episode_count(options, model), {}
    if not options.json:
        print(f"Round {record['round']}, {count} episodes a test\n")
        print(f"{'test':<26} {'success':>8} {'95% interval':>15} {'random':>7} {'return':>7}")
    for name, test in choose_tests(model, environment).items():
        playing = test.make, count, model.settings.ppo.discount, options.seed
        episodes = play_episodes(model.actor(None if options.greedy else EVALUATION_SEED, test), *playing)
        random = play_episodes(RandomActor(test.count_actions()), *playing)
        by_task = {
            task: _compare([e for e in episodes if e.task == task], [e for e in random if e.task == task])
            for task in sorted({episode.task for episode in episodes} - {""})
        }
        returns = [episode.earned for episode in episodes]
        found[name] = {"env": test.id, **_compare(episodes, random), "tasks": by_task, "returns": returns}
        if not options.json:
            parts = [_row(f"  {task}", each) for task, each in by_task.items() if len(by_task) > 1]
            print(_row(name, found[name]), *parts, sep="\n", flush=True)
    if options.json:
        scores = {"frames": record["step"], "eval": found["no change"]["eval"], "generalisation": found}
        print(to_json(RunFolder(options.run).read_json("summary.json") | scores, indent=2))


def _compare(episodes: list[Episode], random: list[Episode]) -> Record:
    own = score(episodes)
    return {"eval": own, "interval": interval(pd.Series(own), "success"), "random": score(random)}


def _row(name: str, found: Record) -> str:
    own, (low, high) = found["eval"], found["interval"]
    return (
        f"{name:<26} {own['success']:8.3f} {f'{max(0, low):.2f} to {high:.2f}':>15} "
        f"{found['random']['success']:7.3f} {own['return']:7.3f}"
    )
