from experiment.core.command import launch
from experiment.grid import main

launch(main)
