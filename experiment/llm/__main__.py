from experiment.core.command import launch
from experiment.llm import main

launch(main)
