from experiment.core.command import run_command
from experiment.social import main

run_command(main)
