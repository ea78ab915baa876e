"""One run in several processes, as `accelerate launch` or `torchrun` starts them."""

import os
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from experiment.errors import UserError
from experiment.grounding.resolve import resolve
from experiment.grounding.settings import Settings
from experiment.pretrained import need_llm_extra
from experiment.settings import Values
from scenarios.errors import WorkerLost
from scenarios.workers import ignore_stops


def launched_together() -> bool:
    return os.environ.get("WORLD_SIZE", "1") != "1"


def lead_or_serve(flags: Values, command: str) -> Path | None:
    """Only the first process reads or writes the run folder, so the others may be on other machines."""
    need_llm_extra()
    import torch
    from accelerate import PartialState
    from accelerate.utils import broadcast_object_list

    from experiment.grounding.model import LanguageModel
    from experiment.grounding.training import Grounding
    from experiment.machine import configure_torch
    from learners.llm.crew import Crew

    # The others wait while the first downloads, scores or saves, which can outlast the usual timeout.
    on_cpu = flags.get("device") == "cpu" or not torch.cuda.is_available()
    state = PartialState(cpu=on_cpu, timeout=timedelta(days=1))

    def placed(settings: Settings) -> Settings:
        device = "cpu" if state.device.type == "cpu" else str(state.device)
        if not device.startswith(settings.machine.device.replace("auto", "").partition(":")[0]):
            raise UserError(f"These processes run on {device}. Give --device as a flag: auto or cpu.")
        return replace(settings, machine=replace(settings.machine, device=device))

    if not state.is_main_process:
        if start := broadcast_object_list([None])[0]:
            model = LanguageModel(placed(start[0]), start[1])
            configure_torch(model.settings.machine)
            ignore_stops()
            try:
                Crew(model.network, model.settings.policy.pass_size, state).serve()
            except RuntimeError as error:
                raise WorkerLost(f"A serving process has stopped: {str(error)[:200]}") from error
        state.destroy_process_group()
        return None
    try:
        training = Grounding(placed(resolve(flags)))
    except BaseException:
        broadcast_object_list([None])
        raise
    broadcast_object_list([(training.settings, training.model.spaces)])
    network = training.model.network
    network.workload = Crew(network, training.settings.policy.pass_size, state)
    # After a failure the others may be in mid-task. They end when their connection to this one does.
    folder = training.run(command)
    broadcast_object_list([None])
    state.destroy_process_group()
    return folder
