"""The `glossogeny` command, which lists the other commands and runs them.

It stands outside the four packages, so that no file of the user's can take its place or theirs.
"""

import difflib
import os
import runpy
import sys
from importlib import metadata
from pathlib import Path

# Each command's module, and its line in the list.
COMMANDS = {
    "iterated": ("experiment.iterated", "Train agents that talk, and hand their language down generations"),
    "study": ("experiment.study", "Run every condition of an experiment with many seeds, and test claims"),
    "evaluate": ("experiment.evaluate", "Score the agents of a stored run again"),
    "play": ("experiment.play", "Record a clip of a stored run's agents, or play with them"),
    "report": ("analysis.report", "Write an HTML page about a run, a study or a table of languages"),
    "paper": ("analysis.paper", "Write a paper's methods, tables and figures from a study or a run"),
    "score": ("analysis.score", "Measure the structure of any language, given as a table"),
    "learnability": (
        "experiment.learnability",
        "Measure how fast fresh networks learn each language of a table",
    ),
    "grid": ("experiment.grid", "Train a single agent in a gridworld"),
    "llm": ("experiment.llm", "Train a language model to play BabyAI-Text"),
    "social": ("experiment.social", "Train a single agent that asks, listens and follows a peer's cues"),
    "text_gym": ("experiment.text_gym", "Train a single agent that reads a Gym task as text"),
    "social_worlds": ("scenarios.social", "List the social worlds and their test sets"),
    "shapes": ("scenarios.signalling.shapes", "Draw a folder of small images for agents to talk about"),
    "dashboard": ("experiment.dashboard", "Add a ready view of the runs to a wandb project"),
    "bench": ("experiment.bench", "Measure training speed beside other libraries"),
}


def main() -> None:
    program = "python -m glossogeny" if __name__ == "__main__" else "glossogeny"
    word, *arguments = sys.argv[1:] or ["--help"]
    if word == "help" and arguments:
        word, arguments = arguments[0], ["--help"]
    name = word.replace("-", "_")
    if word in ("-h", "--help", "help"):
        print(_help(program))
    elif word == "--version":
        print("glossogeny", metadata.version("glossogeny"))
    elif name in COMMANDS:
        _search_working_folder_last()
        os.environ["GLOSSOGENY_COMMAND"] = f"{program} {name}"  # for usage lines and advice
        sys.argv[1:] = arguments
        runpy.run_module(COMMANDS[name][0], run_name="__main__", alter_sys=True)
    else:
        print(f"error: There is no command {word!r}. {_suggestion(program, name)}", file=sys.stderr)
        sys.exit(2)


def _help(program: str) -> str:
    commands = "\n".join(f"  {name:<15}{summary}" for name, (_, summary) in COMMANDS.items())
    return (
        f"usage: {program} COMMAND [OPTIONS]\n\nWatch languages emerge and evolve among learning agents.\n\n"
        f"commands:\n{commands}\n\n"
        f"`{program} COMMAND --help` lists a command's options. To begin: {program} iterated --generations 9"
    )


def _suggestion(program: str, name: str) -> str:
    last_name = name.lower().rpartition(".")[2]  # as in experiment.iterated
    nearest = [each for each in COMMANDS if each.startswith(last_name)]
    if last_name and (nearest := nearest or difflib.get_close_matches(last_name, COMMANDS, n=1)):
        return f"Did you mean `{program} {nearest[0]}`?"
    return f"Start with one of {', '.join(COMMANDS)}."


def _search_working_folder_last() -> None:
    """Let `module:name` find the user's files, while an analysis.py among them cannot hide our package.

    Worker processes are given the same path.
    """
    working_folder, our_folder = Path.cwd().resolve(), Path(__file__).parent.resolve()
    if working_folder != our_folder:
        others = [entry for entry in sys.path if Path(entry).resolve() != working_folder]
        sys.path[:] = [*others, str(our_folder), str(working_folder)]


if __name__ == "__main__":
    main()
