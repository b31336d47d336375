"""How a handoff's tokens are shared out."""

DEFAULT_BUDGET = 4_000
MIN_BUDGET = 500


def narrative_share(budget: int) -> int:
    """The most tokens that the model's sections may take."""
    return min(budget // 4, 3_000)
