"""One run in several processes, as `accelerate launch` or `torchrun` starts them."""

import os
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from analysis.core.errors import InputError
from experiment.core.pretrained import need_llm_extra
from experiment.core.settings import Values
from experiment.llm.resolve import resolve
from experiment.llm.settings import Settings
from scenarios.core.errors import WorkerLost
from scenarios.core.workers import ignore_stops


def launched_together() -> bool:
    return os.environ.get("WORLD_SIZE", "1") != "1"


def lead_or_serve(flags: Values, command: str) -> Path | None:
    """Only the first process reads or writes the run folder, so the others may be on other machines."""
    need_llm_extra()
    import torch
    from accelerate import PartialState
    from accelerate.utils import broadcast_object_list

    from experiment.core.machine import configure_torch
    from experiment.llm.model import LanguageModel
    from experiment.llm.pipeline import LanguageModelPipeline
    from learners.llm.distributed import DistributedMicrobatches

    # The others wait while the first downloads, scores or saves, which can outlast the usual timeout.
    on_cpu = flags.get("device") == "cpu" or not torch.cuda.is_available()
    state = PartialState(cpu=on_cpu, timeout=timedelta(days=1))

    def placed(settings: Settings) -> Settings:
        device = "cpu" if state.device.type == "cpu" else str(state.device)
        if not device.startswith(settings.machine.device.replace("auto", "").partition(":")[0]):
            raise InputError(f"These processes run on {device}. Give --device as a flag: auto or cpu.")
        return replace(settings, machine=replace(settings.machine, device=device))

    if not state.is_main_process:
        if start := broadcast_object_list([None])[0]:
            model = LanguageModel(placed(start[0]), start[1])
            configure_torch(model.settings.machine, model.device)
            ignore_stops()
            try:
                DistributedMicrobatches(model.network, model.settings.policy.pass_size, state).serve()
            except RuntimeError as error:
                raise WorkerLost(f"A serving process has stopped: {str(error)[:200]}") from error
        state.destroy_process_group()
        return None
    try:
        pipeline = LanguageModelPipeline(placed(resolve(flags)))
    except BaseException:
        broadcast_object_list([None])
        raise
    broadcast_object_list([(pipeline.settings, pipeline.model.spaces)])
    network = pipeline.model.network
    network.microbatches = DistributedMicrobatches(network, pipeline.settings.policy.pass_size, state)
    # After a failure the others may be in mid-task. They end when their connection to this one does.
    folder = pipeline.run(command)
    broadcast_object_list([None])
    state.destroy_process_group()
    return folder
