import pytest


@pytest.fixture(autouse=True)
def few_untrained_networks(request, monkeypatch):
    """Measuring twenty costs more than a tiny run's training.

    Another process still measures twenty, so a test that compares its records with ours has `no_shortcuts`.
    """
    if not request.node.get_closest_marker("no_shortcuts"):
        monkeypatch.setattr("experiment.iterated.measures._UNTRAINED", 2)
