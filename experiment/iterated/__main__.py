from experiment.core.command import launch
from experiment.iterated import main

launch(main)
