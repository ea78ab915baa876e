from experiment.core.command import run_command
from experiment.text_gym import main

run_command(main)
