from experiment.core.command import run_command
from experiment.llm import main

run_command(main)
