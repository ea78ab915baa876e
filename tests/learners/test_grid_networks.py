"""The gridworld networks compute what their plain definitions say, whatever shortcuts they take."""

import random
from dataclasses import fields, replace

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from learners.core.layers import tanh
from learners.core.layout import Layout
from learners.core.reader import Reader
from learners.grid.gnn import FormulaGNN
from learners.grid.goal_network import GoalNetwork
from learners.grid.lstm import LSTMMemory
from learners.grid.narrow import NarrowTrunk
from learners.grid.network import GridNetwork
from learners.grid.rim import RIMMemory
from learners.grid.settings import NetworkSettings, effective_fields
from learners.grid.small import SmallTrunk
from learners.grid.task import GridTask

ARITIES = (0, 0, 0, 1, 1, 1, 1, 2, 2, 2) + (0,) * 26
VIEW = {"image": (7, 7, 3)}
TEXT = {**VIEW, "mission": (12,)}
FORMULA = {"formula": (64,)}
LETTERS = {"image": (5, 5, 6), **FORMULA}
PIXELS = {"image": (56, 56, 3)}
FILM = {"network": "film", "film_channels": 8}

CASES = [
    (VIEW, {}),
    (VIEW, {"memory": "lstm", "memory_width": 24, "heads": "deep"}),
    (VIEW, {"memory": "rim"}),
    (VIEW, {"memory": "rim", "rim_cell": "gru", "rim_active": 2, "rim_input_heads": 2}),
    (VIEW, FILM),
    (VIEW, {"network": "narrow"}),
    ({"image": (3, 3, 3)}, {}),
    ({"image": (5, 3, 3)}, {"pooling": "early"}),
    ({"image": (3, 3, 3), "mission": (12,)}, {**FILM, "pooling": "early"}),
    (TEXT, {}),
    (TEXT, {"text_encoder": "attgru", "memory": "rim"}),
    (TEXT, {"network": "narrow", "text_encoder": "bigru", "memory": "lstm"}),
    (TEXT, {**FILM, "text_encoder": "attgru", "memory": "lstm"}),
    (TEXT, {**FILM, "image_input": "original", "film_residual": False, "film_blocks": 1}),
    ({**PIXELS, "mission": (12,)}, {**FILM, "image_input": "pixels"}),
    (LETTERS, {"heads": "deep"}),
    (LETTERS, {"network": "narrow", "formula_encoder": "gru"}),
    (LETTERS, {**FILM, "formula_encoder": "lstm"}),
    (FORMULA, {"heads": "linear", "gnn_shared": False, "gnn_rounds": 3}),
    (FORMULA, {"gnn_typed_edges": False, "gnn_readout": "mean"}),
    ({"image": (4, 4, 6), "progress": (5,)}, {}),
    ({"vector": (4,)}, {"memory": "lstm"}),
]
every_case = pytest.mark.parametrize(("shapes", "options"), CASES, ids=str)


@pytest.fixture(autouse=True)
def _seeded():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


def make_task(shapes):
    one_hot = "image" in shapes and shapes["image"][-1] > 3
    return GridTask(Layout(shapes), actions=5, image_values=2 if one_hot else 256, words=20, arities=ARITIES)


def random_formula(draws, depth):
    token = draws.randrange(3, 10) if depth and draws.random() < 0.8 else draws.randrange(10, 14)
    return [token] + [part for _ in range(ARITIES[token]) for part in random_formula(draws, depth - 1)]


def padded(sequences, length):
    return torch.tensor([sequence + [0] * (length - len(sequence)) for sequence in sequences]).float()


def observe(task, steps, rows):
    """Every part has repeats, and some missions are empty."""
    draws, count, parts = random.Random(0), steps * rows, []
    for name, shape in task.layout.shapes.items():
        if name == "image":
            pool = torch.randint(min(task.image_values, 11), (count, *shape)).flatten(1).float()
        elif name == "mission":
            pool = padded([draws.choices(range(1, 20), k=index % 6) for index in range(count)], *shape)
        elif name == "formula":
            pool = padded([random_formula(draws, 4) for _ in range(count)], *shape)
        else:
            pool = torch.randn(count, *shape)
        parts.append(pool[torch.randperm(count) % (count - 3)])
    return torch.cat(parts, 1).view(steps, rows, -1)


def prepare(shapes, options):
    """A network, and a chunk of 4 steps and 3 rows in which two episodes begin."""
    network = GridNetwork(make_task(shapes), NetworkSettings(**options))
    starts = torch.zeros(4, 3, dtype=torch.bool)
    starts[0, 0] = starts[2, 1] = True
    return network, observe(network.task, 4, 3), torch.randn(3, network.memory_size), starts


def close(first, second):
    assert_close(first, second, atol=2e-5, rtol=1e-4)


@every_case
def test_every_weight_gets_a_gradient(shapes, options):
    network, *chunk = prepare(shapes, options)
    assessment, memory = network(*chunk)
    assert assessment.heads[0].logits.shape == (4, 3, 5)
    assert assessment.values.shape == (4, 3)
    assert memory.shape == (3, network.memory_size)
    (assessment.heads[0].logits.square().sum() + assessment.values.square().sum()).backward()
    for name, weight in network.named_parameters():
        assert weight.grad is not None and weight.grad.isfinite().all() and weight.grad.any(), name


@every_case
@torch.no_grad()
def test_a_chunk_equals_single_steps_of_single_rows(shapes, options):
    network, observations, memory, starts = prepare(shapes, options)
    features, last = network.perceive(observations, memory, starts)
    for row in range(3):
        own = memory[row, None]
        for step in range(4):
            own = own * ~starts[step, row]
            alone, own = network.perceive(
                observations[step, row].view(1, 1, -1), own, torch.tensor([[False]])
            )
            close(alone[0, 0], features[step, row])
        close(own[0], last[row])


@pytest.mark.parametrize(("cell", "directions", "layers"), [("gru", 1, 1), ("gru", 2, 2), ("lstm", 2, 2)])
def test_a_reader_equals_torch_on_unpadded_sequences(cell, directions, layers):
    reader = Reader(torch.nn.Embedding(20, 6), 4, cell, directions, layers)
    plain = (nn.GRU if cell == "gru" else nn.LSTM)(6, 4, layers, bidirectional=directions == 2)
    plain.load_state_dict(
        {
            f"{name[:-1]}{layer}{suffix}": weight
            for suffix, stack in (("", reader.forwards), ("_reverse", reader.backwards))
            for layer, part in enumerate(stack)
            for name, weight in part.named_parameters()
        }
    )
    sequences = [[3, 4], [5, 6, 7, 8, 9], [3, 4], [1], []]
    codes = reader(padded(sequences, 30)).codes()
    for sequence, code in zip(sequences[:-1], codes, strict=False):
        finals = plain(reader.embedding(torch.tensor(sequence)))[1]
        close(code, (finals if cell == "gru" else finals[0])[-directions:].flatten())
    assert not codes[-1].any()


@pytest.mark.parametrize(("shape", "pooled"), [((7, 7, 3), True), ((8, 10, 3), True), ((7, 7, 13), False)])
def test_the_small_trunk_equals_plain_convolutions(shape, pooled):
    trunk = SmallTrunk(shape, pooled, 64)
    plain = [nn.Conv2d(shape[-1], 16, 2), nn.Conv2d(16, 32, 2), nn.Conv2d(32, 64, 2)]
    for convolution, fast in zip(plain, (trunk.first, trunk.second, trunk.third), strict=True):
        weight = fast.kernel.weight.unflatten(1, (2, 2, -1)).permute(0, 3, 1, 2)
        convolution.load_state_dict({"weight": weight, "bias": fast.kernel.bias})
    images = torch.randint(11, (5, *shape)).float()
    maps = nn.functional.max_pool2d(plain[0](images.permute(0, 3, 1, 2)).relu(), 2 if pooled else 1)
    close(trunk.prepare(images), plain[2](plain[1](maps).relu()).relu().permute(0, 2, 3, 1).flatten(1))


def direct_states(gnn, tokens):
    """Consume one subformula. Returns its root's state in every round, and the last state of every node."""
    settings, token = gnn.settings, tokens.pop(0)
    states, lasts = [gnn.embedding.weight[token]], []
    edges = {0: states}
    for edge in ((), (1,), (2, 3))[ARITIES[token]]:
        edges[edge], below = direct_states(gnn, tokens)
        lasts += below
    for index in range(settings.gnn_rounds):
        layer = 0 if settings.gnn_shared else index
        total = gnn.from_first[layer].bias
        for edge, source in edges.items():
            columns = slice(32 * edge, 32 * edge + 32) if settings.gnn_typed_edges else slice(None)
            total = total + gnn.from_state[layer].weight[:, columns] @ source[index]
            total = total + gnn.from_first[layer].weight[:, columns] @ source[0]
        states.append(total.tanh() if settings.gnn_shared else total.relu())
    return states, [*lasts, states[-1]]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"gnn_rounds": 2},
        {"gnn_rounds": 3, "gnn_shared": False},
        {"gnn_rounds": 3, "gnn_typed_edges": False, "gnn_readout": "mean"},
    ],
    ids=str,
)
def test_the_gnn_equals_a_direct_recursion(options):
    gnn = FormulaGNN(ARITIES, NetworkSettings(**options))
    for layer in gnn.from_first:
        nn.init.normal_(layer.bias, std=0.3)
    draws = random.Random(1)
    formulas = [random_formula(draws, 4) for _ in range(6)]
    formulas += [formulas[0], [7, *formulas[1], *formulas[1]], [1]]  # roots that also lie deeper elsewhere
    expected = []
    for formula in formulas:
        _, lasts = direct_states(gnn, list(formula))
        expected.append(
            gnn.output(lasts[-1] if gnn.settings.gnn_readout == "root" else sum(lasts) / len(lasts))
        )
    fast, slow = gnn(padded([*formulas, []], 64))[:-1], torch.stack(expected)
    close(fast, slow)
    gradients = [torch.autograd.grad(codes.sin().mean(), list(gnn.parameters())) for codes in (fast, slow)]
    close(*gradients)


@pytest.mark.parametrize("formula", [[7, 10], [10, 11], [7, 0, 10], [99]])
def test_the_gnn_refuses_malformed_formulas(formula):
    with pytest.raises(ValueError, match="position"):
        FormulaGNN(ARITIES, NetworkSettings())(padded([formula], 8))


def test_the_fast_tanh_is_tanh():
    inputs = torch.linspace(-20, 20, 10_001)
    assert_close(tanh(inputs), inputs.tanh(), atol=1e-6, rtol=0)


@pytest.mark.parametrize("cell", ["lstm", "gru"])
@pytest.mark.parametrize("active", [1, 3])
def test_exactly_k_rim_units_change_and_the_rest_keep_their_state_exactly(cell, active):
    rim = RIMMemory(10, 32, NetworkSettings(memory="rim", rim_cell=cell, rim_active=active))
    memory = torch.randn(50, rim.memory_size)
    memory[0] = 0  # all scores tie
    _, after = rim(torch.randn(1, 50, 10), memory, torch.zeros(1, 50, dtype=torch.bool))
    changed = (after != memory).reshape(50, -1, 4, 8).any(3).any(1)
    assert (changed.sum(1) == active).all()
    assert changed.any(0).all()


@pytest.mark.parametrize("kind", ["lstm", "rim"])
def test_the_cell_state_carries_over(kind):
    cell = LSTMMemory(10, 32) if kind == "lstm" else RIMMemory(10, 32, NetworkSettings(rim_active=4))
    inputs, starts = torch.randn(1, 1, 10), torch.tensor([[False]])
    memory = torch.randn(1, 64)
    other = torch.cat([memory[:, :32], memory[:, 32:] + 1], 1)
    assert (cell(inputs, other, starts)[1] > cell(inputs, memory, starts)[1])[:, 32:].all()


def test_the_original_rim_drops_its_cell_state():
    cell = RIMMemory(10, 32, NetworkSettings(rim_active=4, rim_keeps_cell=False))
    inputs, starts, memory = torch.randn(1, 1, 10), torch.tensor([[False]]), torch.randn(1, 64)
    other = torch.cat([memory[:, :32], memory[:, 32:] + 1], 1)
    torch.testing.assert_close(cell(inputs, other, starts), cell(inputs, memory, starts))


def test_the_lstm_is_the_same_with_and_without_starts_inside_the_chunk():
    lstm, inputs, memory = LSTMMemory(10, 8), torch.randn(5, 3, 10), torch.randn(3, 16)
    starts = torch.zeros(5, 3, dtype=torch.bool)
    starts[0, 1] = starts[3, 2] = True
    outputs, last = lstm(inputs, memory, starts)
    close(lstm(inputs[:, :2], memory[:2], starts[:, :2]), (outputs[:, :2], last[:2]))


def test_empty_cells_stay_at_zero_and_any_code_fits():
    trunk = NarrowTrunk(make_task({"image": (2, 2, 3)}), instruction=4)
    trunk.layers = nn.Identity()
    image = torch.tensor([[[[1.0, 0, 0], [0, 0, 0]], [[2, 5, 0], [255, 255, 255]]]])
    cells = trunk.finish(trunk.prepare(image), torch.randn(1, 4)).view(8, 4)
    assert cells.any(0).tolist() == [False, False, True, True]


@pytest.mark.parametrize("encoder", ["gnn", "gru", "lstm"])
def test_a_formula_encoder_pretrained_without_a_grid_fits_one_with_a_grid(encoder):
    source = GridNetwork(
        make_task({"formula": (32,)}), NetworkSettings(formula_encoder=encoder, heads="linear")
    )
    target = GridNetwork(make_task(LETTERS), NetworkSettings(formula_encoder=encoder, network="narrow"))
    weights = source.state_dict()
    assert {name.split(".")[0] for name in weights} == {"formula", "actor", "critic"}
    target.load_state_dict(
        {name: weights[name] for name in weights if name.startswith("formula.")}, strict=False
    )
    close(target.formula(padded([[9, 3, 10, 11]], 64)), source.formula(padded([[9, 3, 10, 11]], 32)))


@pytest.mark.parametrize("memory", ["none", "lstm"])
def test_one_view_can_be_scored_against_every_goal(memory):
    network = GoalNetwork(make_task(TEXT), NetworkSettings(memory=memory))
    views, goals = observe(network.task, 3, 2), torch.randint(11, (4, 147)).float()
    state, starts = torch.randn(2, network.memory_size), torch.zeros(3, 2, dtype=torch.bool)
    features, after = network.perceive(views, state, starts)
    values = network.decide(features[:, :, None] * network.encode_goals(goals)).values
    assert features.shape == (3, 2, 128)
    assert (values.std(-1) > 0).all()
    for index, goal in enumerate(goals):
        assessment, last = network(torch.cat([views, goal.expand(3, 2, -1)], -1), state, starts)
        close((assessment.values, last), (values[..., index], after))


@pytest.mark.parametrize(
    ("shapes", "options", "fix"),
    [
        (VIEW, {"network": "film", "image_input": "pixels"}, "--image-input bow"),
        (PIXELS, {"network": "narrow"}, "--image-input pixels"),
        (PIXELS, {"memory": "lstm"}, "--memory-width"),
        (VIEW, {"memory": "rim", "rim_active": 5}, "--rim-active"),
        (VIEW, {"memory": "rim", "rim_units": 5}, "multiple of --rim-units"),
        (VIEW, {"pooling": "end"}, "--pooling early"),
        (VIEW, {"network": "film", "pooling": "none"}, "--pooling end"),
        (TEXT, {"text_encoder": "attgru"}, "--memory lstm"),
        (TEXT, {"text_encoder": "bigru", "text_width": 7}, "--text-width"),
        (FORMULA, {"memory": "lstm"}, "--memory none"),
        ({"sound": (3,)}, {}, "needs one of"),
    ],
)
def test_impossible_combinations_name_their_fix(shapes, options, fix):
    with pytest.raises(ValueError, match=fix):
        GridNetwork(make_task(shapes), NetworkSettings(**options))


@pytest.mark.parametrize(
    ("shapes", "options"),
    [
        (VIEW, FILM),
        (TEXT, {**FILM, "memory": "rim"}),
        (LETTERS, {"network": "narrow", "formula_encoder": "lstm"}),
        (FORMULA, {}),
    ],
    ids=str,
)
@torch.no_grad()
def test_a_field_is_listed_as_effective_if_and_only_if_it_changes_the_output(shapes, options):
    task, settings = make_task(shapes), NetworkSettings(**options)
    observations = observe(task, 2, 3)
    others = {
        "network": "small" if "image" in shapes else "film",
        "pooling": "early",
        "image_input": "original",
        "text_encoder": "bigru",
        "memory": "lstm",
        "memory_width": 16,
        "rim_units": 8,
        "rim_cell": "gru",
        "formula_encoder": "gru",
        "gnn_readout": "mean",
        "heads": "deep",
    }

    def output(settings):
        torch.manual_seed(0)
        try:
            network = GridNetwork(task, settings)
        except ValueError:
            return None
        memory, starts = torch.zeros(3, network.memory_size), torch.zeros(2, 3, dtype=torch.bool)
        return network(observations, memory, starts)[0].values.tolist()

    def changed(name):
        value = getattr(settings, name)
        other = others[name] if name in others else not value if isinstance(value, bool) else value + 1
        return replace(settings, **{name: other})

    usual = output(settings)
    effective = {field.name for field in fields(settings) if output(changed(field.name)) != usual}
    assert effective == effective_fields(settings, shapes)
