from experiment.core.command import run_command
from experiment.study import main

run_command(main)
