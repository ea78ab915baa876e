from experiment.core.command import launch
from experiment.text_gym import main

launch(main)
