"""Stated size limits. Input past one is refused before any work starts."""

from dsep_engine.values.errors import InputError

MAX_VARIABLES = 64  # a set of variables is one machine word
MAX_SURVEYED = 400  # variables; a survey has six answers for each pair
MAX_COLUMNS = 2_000
MAX_FACTS = 5_000_000
MAX_WEIGHT = 1_000_000.0  # nats; in thousandths it still fits clingo's 32-bit weights
MAX_NESTING = 50
MIN_ROWS = 5  # for any test, and for a domain


def check_size(*, columns: int = 0, variables: int = 0, facts: int = 0) -> None:
    """Refuse a problem past the limits, naming the option that helps."""
    if columns > MAX_COLUMNS:
        raise InputError(f"{columns:,} columns exceed the limit of {MAX_COLUMNS:,}. Choose fewer with --variables.")
    if variables > MAX_VARIABLES:
        raise InputError(
            f"{variables} variables, contexts included, exceed the limit of {MAX_VARIABLES} in one solve. "
            "Choose fewer with --variables. On data, `separate` and `query` choose their own."
        )
    if facts > MAX_FACTS:
        raise InputError(
            f"{facts:,} facts exceed the limit of {MAX_FACTS:,}. "
            "Use fewer tests: lower --max-given or choose fewer --variables."
        )
