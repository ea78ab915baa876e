from experiment.core.command import launch
from experiment.study import main

launch(main)
