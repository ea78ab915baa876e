"""Metrics, plots and reports of evolved languages."""
