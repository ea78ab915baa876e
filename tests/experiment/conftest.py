import pytest

from experiment.core import builder


@pytest.fixture(autouse=True)
def few_untrained_networks(request, monkeypatch):
    """Measuring twenty costs more than a tiny run's training.

    Another process still measures twenty, so a test that compares its records with ours has `no_shortcuts`.
    """
    if not request.node.get_closest_marker("no_shortcuts"):
        monkeypatch.setattr("experiment.iterated.measures._UNTRAINED", 2)


@pytest.fixture
def interrupt_update(monkeypatch):
    """Presses Ctrl-C as the update of this number begins. Returns a list that grows with each update."""

    def interrupt(number):
        calls, seeding = [], builder.BatchRNG

        def stumbling(*arguments):
            calls.append(None)
            if len(calls) == number:
                raise KeyboardInterrupt
            return seeding(*arguments)

        monkeypatch.setattr(builder, "BatchRNG", stumbling)
        return calls

    return interrupt
