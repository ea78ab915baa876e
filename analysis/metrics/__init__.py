"""Measures of a language, on plain sequences. `analysis` exports them."""
