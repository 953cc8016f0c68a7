"""Prove causal statements from conditional-independence tests."""
