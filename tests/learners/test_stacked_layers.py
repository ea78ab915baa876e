"""The layers that stack give what torch's modules give, alone and in a stack."""

import copy

import pytest
import torch
from torch import nn

from learners.core.cells import recur
from learners.core.columns import as_columns, dense, to_columns, to_rows
from learners.core.optimiser import Optimiser
from learners.core.policy import Network
from learners.core.settings import PPOSettings
from learners.recurrent.network import dense_layers


def assert_alike(make, theirs, ours, copies, steps=7):
    """`theirs` takes one module and its rows, and `ours` a stack of them and all rows."""
    torch.manual_seed(0)
    modules = [make().double() for _ in range(copies)]
    for weight in (weight for module in modules for weight in module.parameters()):
        nn.init.normal_(weight, std=0.5)
    stack = copy.deepcopy(modules[0])
    for whole, *parts in zip(stack.parameters(), *(each.parameters() for each in modules), strict=True):
        whole.data = torch.stack(parts).detach().squeeze(0)
    inputs = torch.randn(steps, 4 * copies, 5, dtype=torch.double, requires_grad=True)
    expected = torch.cat(list(map(theirs, modules, inputs.chunk(copies, 1))), 1)
    found, direction = ours(stack, inputs), torch.randn_like(expected)
    torch.testing.assert_close(found, expected)
    of_inputs, *of_stack = torch.autograd.grad(found, [inputs, *stack.parameters()], direction)
    expected.backward(direction)
    torch.testing.assert_close(of_inputs, inputs.grad)
    for whole, *parts in zip(of_stack, *(each.parameters() for each in modules), strict=True):
        torch.testing.assert_close(whole, torch.stack([part.grad for part in parts]).squeeze(0))


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_cells_match_torch_and_carry_their_state(kind, copies):
    def in_two_calls(core, rows):
        first, state = recur(core, as_columns(rows[:3], copies), None)
        return to_rows(torch.cat([first, recur(core, as_columns(rows[3:], copies), state)[0]], 1))

    assert_alike(lambda: kind(5, 6, num_layers=2), lambda core, rows: core(rows)[0], in_two_calls, copies)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize(
    ("layers", "outputs", "steps"),
    [(2, 3, 7), (1, 1, 7), (3, None, 7), (1, None, 7), (2, 3, 1), (2, 3, 2100)],
)
def test_dense_layers_match_torch_across_parts(layers, outputs, steps, copies):
    def in_parts(module, rows):
        return to_rows(dense(module, as_columns(rows[..., :2], copies), to_columns(rows[..., 2:], copies)))

    assert_alike(
        lambda: dense_layers(5, 6, layers, outputs), lambda own, rows: own(rows), in_parts, copies, steps
    )


@pytest.mark.parametrize(("name", "momentum"), [("adam", 0), ("rmsprop", 0), ("rmsprop", 0.5)])
def test_the_optimiser_steps_as_torchs_classes_do_and_resumes(name, momentum):
    ours = Network()
    ours.layer, ours.unused = nn.Linear(3, 2), nn.Linear(1, 1)
    theirs, inputs, state = copy.deepcopy(ours), torch.randn(4, 3), None
    if name == "adam":
        reference = torch.optim.Adam(theirs.parameters(), 0.01, eps=1e-5, fused=True)
    else:
        reference = torch.optim.RMSprop(theirs.parameters(), 0.01, eps=1e-5, momentum=momentum)
    for _ in range(3):
        optimiser = Optimiser(ours, PPOSettings(optimiser=name), momentum=momentum)
        if state:
            optimiser.load_state([state])
        optimiser.step(lambda network, data: (network.layer(data).square().sum(), {}), inputs)
        state = optimiser.state(0)
        reference.zero_grad()
        theirs.layer(inputs).square().sum().backward()
        reference.step()
    assert all(map(torch.equal, ours.parameters(), theirs.parameters()))
