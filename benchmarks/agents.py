"""The single agents' figures in docs/agent-results.md: `python -m benchmarks.agents [NAME...]`.

Runs go to OUT/NAME/SEED, and finished ones are reused. With --figure, the curves are drawn too.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import tyro
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

import analysis
from benchmarks.runs import FIRST_SEED, train_missing


@dataclass(frozen=True)
class Condition:
    command: str  # the module, then its flags
    measure: str = "success"
    seeds: int = 3
    first: int = FIRST_SEED  # higher where those seeds led to a change of the defaults


MEMORY = "grid --env MiniGrid-MemoryCueS7-v0 --evaluate-every 25"
DOOR = "grid --env MiniGrid-GoToDoor-5x5-v0 --evaluate-every 15"
LETTERS = "grid --env Letter-7x7-v3 --evaluate-every 120"
ROOMS = "grid --frames 300000 --evaluate-every 999 --evaluation-episodes 20 --evaluation-envs " + " ".join(
    f"MiniGrid-DoorKey-{size}x{size}-v0" for size in (6, 8, 16)
)
SMALL_ROOM = "llm --env BabyAI-GoToLocalS5N2-v0"
CARDS = (
    "text_gym --env Blackjack-v1 --frames 30000 --evaluate-every 15 --validation-episodes 0 "
    "--evaluation-episodes 20000"
)
CLIFF = "text_gym --env CliffWalking-v1 --evaluate-every 20 --evaluation-episodes 50 --validation-episodes 0"
CUED = "social --env SocialAI-{}BoxesInformationSeekingParamEnv-v1"
SPARSE = (
    "grid --env MiniGrid-KeyCorridorS3R1-v0 --no-text --frames 61440 "
    "--evaluate-every 6 --evaluation-episodes 30"
)
SPARSER = (
    "grid --env MiniGrid-KeyCorridorS3R2-v0 --no-text --frames 300000 "
    "--evaluate-every 30 --evaluation-episodes 50"
)
CONDITIONS = {
    "door-key": Condition("grid --env MiniGrid-DoorKey-5x5-v0 --evaluate-every 12", "return", first=103),
    "door-text": Condition(DOOR),
    "door-no-text": Condition(f"{DOOR} --no-text"),
    "cue-lstm": Condition(MEMORY, first=103),
    "cue-rim": Condition(f"{MEMORY} --memory rim", first=103),
    "cue-no-memory": Condition(f"{MEMORY} --memory none", first=103),
    "goals": Condition("grid --env BabyAI-GoToObjCustom-v0 --evaluate-every 10"),
    "ltl-gnn": Condition(LETTERS, "discounted_return", first=106),
    "ltl-myopic": Condition(f"{LETTERS} --progression partial", "discounted_return", first=106),
    "rooms-rim-3": Condition(f"{ROOMS} --memory rim", "return", first=103),
    "rooms-rim-2": Condition(f"{ROOMS} --memory rim --rim-active 2", "return", first=103),
    "rooms-lstm": Condition(f"{ROOMS} --memory lstm", "return", first=103),
    "rooms-original": Condition(f"{ROOMS} --preset original-rim --evaluation-episodes 50", "return", seeds=5),
    "flan": Condition("llm", seeds=1),
    "flan-ppo": Condition("llm --cloning-frames 0", seeds=2),
    "chat": Condition(
        f"{SMALL_ROOM} --model HuggingFaceTB/SmolLM2-135M-Instruct --chat-template --cloning-frames 640 "
        "--frames 0 --evaluation-episodes 40",
        seeds=1,
    ),
    "tiny": Condition(f"{SMALL_ROOM} --model tiny --evaluate-every 15", seeds=1),
    "drrn": Condition(f"{SMALL_ROOM} --model drrn --evaluate-every 100", seeds=1, first=101),
    "cart-pole": Condition("text_gym --env CartPole-v1 --evaluate-every 30", "return"),
    "cliff": Condition("text_gym --env CliffWalking-v1 --evaluate-every 25", "return", seeds=1, first=101),
    "blackjack": Condition("text_gym --env Blackjack-v1 --evaluate-every 20", "return", seeds=1),
    **{
        f"frozen-{kind}": Condition(f"{CARDS} --text-encoder frozen-{kind}", "return", first=103)
        for kind in ("gru", "cls", "cnn")
    },
    **{
        f"cliff-{kind}": Condition(f"{CLIFF} --text-encoder frozen-{kind}", "return", seeds=1)
        for kind in ("cls", "cnn")
    },
    "asocial": Condition("social --env SocialAI-AsocialBoxInformationSeekingParamEnv-v1"),
    "colour": Condition(CUED.format("NLangColor"), seeds=1),
    "pointing": Condition(CUED.format("NPointing"), seeds=1),
    "feedback": Condition(CUED.format("NLangFeedback"), seeds=1),
    "asking": Condition(CUED.format("ALangColor"), seeds=1),
    "asking-no-bonus": Condition(CUED.format("ALangColor") + " --bonuses", seeds=1),
    "sparse-no-bonus": Condition(SPARSE, first=103),
    "sparse-rnd": Condition(f"{SPARSE} --bonuses rnd", first=103),
    "sparse-raw-rnd": Condition(f"{SPARSE} --bonuses rnd --no-rnd-standardised", first=103),
    "sparse-ride": Condition(f"{SPARSE} --bonuses ride", first=103),
    "sparser-no-bonus": Condition(SPARSER),
    "sparser-rnd": Condition(f"{SPARSER} --bonuses rnd"),
    "sparser-count": Condition(f"{SPARSER} --bonuses grid --grid-bonus 0.002 50 0"),
}


@dataclass(frozen=True)
class Options:
    names: tyro.conf.Positional[tuple[str, ...]] = tuple(CONDITIONS)
    """Conditions to run."""
    out: Path = Path("runs/benchmarks")
    """Where the runs go."""
    figure: Path | None = None
    """A picture to draw the curves in."""


def figures(run: analysis.AgentRun, measure: str) -> dict[str, float]:
    effort = {"frames": run.rounds["step"].iloc[-1], "seconds": run.rounds["seconds"].sum()}
    return {**run.final[measure], "random": run.random[measure], **effort}


def draw(found: dict[str, list[analysis.AgentRun]]) -> Figure:
    columns = min(3, len(found))
    rows = math.ceil(len(found) / columns)
    figure = Figure(figsize=(3.3 * columns, 2.3 * rows + 0.3), layout="constrained")
    for place, (name, runs) in enumerate(found.items(), 1):
        axes, measure = figure.add_subplot(rows, columns, place), CONDITIONS[name].measure
        for run in runs:
            scores = run.scores[run.scores["test"] == "eval"]
            (seed,) = axes.plot(
                scores["step"], scores[measure], ".-", color="#0072b2", alpha=0.7, linewidth=1
            )
        random = axes.axhline(runs[0].random[measure], color="black", linestyle=":")
        axes.set(title=name, xlabel="frames", ylabel=measure.replace("_", " "))
        axes.set_xlim(left=0)
        if measure == "success":
            axes.set_ylim(-0.03, 1.03)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        [seed, random], ["a seed", "random policy"], loc="outside lower center", ncols=2, frameon=False
    )
    return figure


def main(options: Options) -> None:
    folders = {
        name: [
            options.out / name / str(CONDITIONS[name].first + index)
            for index in range(CONDITIONS[name].seeds)
        ]
        for name in options.names
    }
    train_missing({folder: CONDITIONS[name].command for name in folders for folder in folders[name]})
    found = {name: [analysis.AgentRun(folder) for folder in folders[name]] for name in folders}
    for name, runs in found.items():
        condition = CONDITIONS[name]
        table = pd.DataFrame({run.path.name: figures(run, condition.measure) for run in runs}).T
        table.loc["mean"] = table.mean()
        print(f"\n{name}, {condition.measure}: {condition.command}\n{table.round(3).to_string()}")
    if options.figure:
        draw(found).savefig(options.figure, dpi=100)


if __name__ == "__main__":
    main(tyro.cli(Options))
