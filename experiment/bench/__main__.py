from experiment.bench import main
from experiment.core.command import launch

launch(main)
