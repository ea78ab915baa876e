from experiment.bench import main
from experiment.core.command import run_command

run_command(main)
