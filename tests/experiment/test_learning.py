"""Each learner solves a small task. Chance is 1/3 in iterated, and 1/4 in the other games."""

import pytest
import torch

from experiment.core.checkpoints import load_checkpoint
from experiment.iterated import train
from learners.core.optimiser import under

QUICK = {
    "feedback": "target",
    "worlds": 128,
    "generations": 1,
    "first_updates": 50,
    "evaluation_episodes": 300,
    "report": False,
    "speech_window": 6,
}
TOY = {"generations": 1, "worlds": 32, "width": 16, "evaluation_episodes": 200, "report": False}


@pytest.mark.parametrize(
    "settings",
    [
        {"feedback": "reward", "first_updates": 120},
        {
            "feedback": "reward",
            "first_updates": 120,
            "learner": "mlp",
            "seed": 1,
        },  # one in eight has a homonym
        {"continuous_actions": True},
        {"scenario": "full_ref", "agents": 3},
        {"scenario": "complex_ref", "worlds": 64},
    ],
    ids=str,
)
def test_agents_learn_to_talk(settings, tmp_path, generations):
    (found,) = generations(train(out=tmp_path, **QUICK | settings))
    assert found["seen"]["success"] > 0.85
    assert found["scrambled"]["success"] < 0.42


@pytest.mark.quick
def test_a_language_is_handed_down(tmp_path, generations):
    _, second = generations(train(out=tmp_path, **QUICK | {"generations": 2, "later_updates": 12}))
    assert second["with_teacher"]["success"] > 0.9 and second["seen"]["success"] > 0.9
    assert second["causal_influence_uniform"] > 0.01


@pytest.mark.parametrize(("lessons", "understood"), [(40, True), (0, False)])
def test_imitation_alone_passes_the_language_on(lessons, understood, tmp_path, generations):
    settings = {"generations": 2, "later_updates": 1, "train_kinds": 6, "language_imitation": lessons}
    _, second = generations(train(out=tmp_path, **QUICK | settings))
    assert second["with_teacher"]["success"] > 0.85 if understood else second["with_teacher"]["success"] < 0.6


@pytest.mark.parametrize(("memory", "least", "most"), [("gru", 0.95, 1.0), ("none", 0.35, 0.65)])
def test_the_recurrent_learner_remembers(memory, least, most, tmp_path, generations):
    run = train(out=tmp_path, scenario="tests.toy_envs:Recall", first_updates=30, memory=memory, **TOY)
    assert least <= generations(run)[0]["seen"]["return"] <= most


@pytest.mark.parametrize("critic", [{}, {"critic_per_world": True, "minibatches": 1}], ids=str)
def test_unlike_agents_that_finish_early_learn_and_teach(critic, tmp_path, generations):
    settings = TOY | critic | {"generations": 2, "first_updates": 25, "later_updates": 1}
    first, second = generations(train(out=tmp_path, scenario="tests.toy_envs:Uneven", **settings))
    # The best is the mean of 2 and 4.5 steps; random play earns less than half of that.
    assert first["seen"]["return"] > 3.1 and second["with_teacher"]["return"] > 3.1
    assert first["seen"]["success"] is first["held_out"] is first["topsim"] is first["train_kinds"] is None


def test_the_recurrent_learner_turns_a_dial(tmp_path, generations):
    run = train(out=tmp_path, scenario="tests.toy_envs:Dial", first_updates=60, action_noise=0.1, **TOY)
    assert generations(run)[0]["seen"]["return"] > -0.25  # standing still earns -1


@pytest.mark.parametrize(("rate", "changes"), [(0.0, False), (0.02, True)])
def test_the_teachers_rate(rate, changes, tmp_path):
    run = train(out=tmp_path, preset="smoke", steps=5, teacher_rate=rate, report=False)
    first, second = (load_checkpoint(run / f"checkpoints/generation-00{n}.safetensors")[0] for n in (1, 2))
    before, after = under("pupil", first), under("teacher", second)
    drift = max((after[key] - before[key]).abs().max() for key in before)
    assert (drift > 0) == changes and drift < 0.002


@pytest.mark.parametrize("same_agent", [False, True])
def test_the_same_agent_control_keeps_its_weights(same_agent, tmp_path):
    run = train(
        out=tmp_path, preset="smoke", steps=5, same_agent=same_agent, learning_rate=1e-6, report=False
    )
    first, second = (load_checkpoint(run / f"checkpoints/generation-00{n}.safetensors")[0] for n in (1, 2))
    assert all(torch.allclose(first[key], second[key], atol=1e-4) for key in first) == same_agent


@pytest.mark.parametrize("learner", [{}, {"learner": "recurrent", "attention": True}], ids=str)
def test_weights_carry_from_two_agents_to_three_to_four(learner, tmp_path):
    common = {"preset": "smoke", "generations": 1, "scenario": "full_ref", "report": False, **learner}
    common |= {"steps": 3, "evaluation_episodes": 10}
    runs = [train(out=tmp_path / "2", **common)]
    for agents in (3, 4):
        runs.append(
            train(
                out=tmp_path / str(agents), agents=agents, warm_start=runs[-1], learning_rate=1e-7, **common
            )
        )
    first, last = (load_checkpoint(run / "checkpoints/generation-001.safetensors")[0] for run in runs[::2])
    assert all(torch.allclose(first[key], last[key], atol=1e-4) for key in first)
