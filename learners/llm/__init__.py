"""A language model as the policy, after GLAM (Carta et al., 2023), and its baselines."""
