"""Least losses under conditions, with certain bounds and a witness for each."""

SOLVERS = ("auto", "asp", "sat")


def warm_up() -> None:
    """Load, and the first time compile, everything that `auto` may use."""
