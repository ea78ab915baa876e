"""Making a run look like one that was stored before some settings existed."""

from experiment.core.resolving import IN_STUDY
from experiment.core.run_folder import RunFolder


def of_format(number):
    """The flags of a seed that is added to a stored study of this format."""
    return {IN_STUDY: {"defaults": number, "resumed": True}}


def forget_settings(run, *names):
    config = RunFolder(run).read_json("config.json")
    for name in names:
        del config["settings"][name]
    RunFolder(run).write_json("config.json", config)
