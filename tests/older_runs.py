"""Making a run look like one that was stored before some settings existed."""

from experiment.core.run_folder import RunFolder


def forget_settings(run, *names):
    config = RunFolder(run).read_json("config.json")
    for name in names:
        del config["settings"][name]
    RunFolder(run).write_json("config.json", config)
