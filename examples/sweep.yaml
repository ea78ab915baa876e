# A wandb sweep: `wandb sweep examples/sweep.yaml`, then the `wandb agent` command that it prints.
# Any flag can be a parameter, with underscores. Lists, switches and tables of arguments are all read.
name: bottleneck
method: grid
# Tune on kinds that were trained on. A setting chosen by a withheld score would spoil that score.
metric: {name: success/seen, goal: maximize}
command: ["${env}", "${interpreter}", -m, experiment.iterated, --wandb, online, --no-report, "${args}"]
parameters:
  learner: {value: mlp}
  attributes: {value: [5, 5]}
  vocabulary: {value: 8}
  speech_window: {value: 4}
  hard_distractors: {values: [true, false]}
  language_imitation: {values: [10, 40, 160]}
  seed: {values: [0, 1, 2]}
