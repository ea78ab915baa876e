from experiment.core.command import run_command
from experiment.iterated import main

run_command(main)
