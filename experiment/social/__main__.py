from experiment.core.command import launch
from experiment.social import main

launch(main)
