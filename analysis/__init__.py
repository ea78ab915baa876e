"""Read evolved languages. The metrics take plain sequences; docs/metrics.md defines them."""

from analysis.topography import topsim

__all__ = ["topsim"]
