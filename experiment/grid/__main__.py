from experiment.core.command import run_command
from experiment.grid import main

run_command(main)
