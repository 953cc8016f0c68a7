"""Errors and chances as text."""


def shown(error: float, classes: bool) -> str:
    """A share of wrong classes, or an error in the outcome's units."""
    return f"{error:.1%}" if classes else f"{error:,.0f}" if 1000 <= error < 1e12 else f"{error:.3g}"


def percent(chance: float) -> str:
    """An estimate is never certain.

    >>> percent(0.25), percent(1.0)
    ('25%', 'over 99%')
    """
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"
