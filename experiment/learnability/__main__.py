from experiment.core.command import launch
from experiment.learnability import main

launch(main)
