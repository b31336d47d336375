"""The task that the example agents share: a stock check that is too long for their window."""

WINDOW = 8_000
SYSTEM_PROMPT = "You check stock in a warehouse. Read one aisle at a time."
TASK = "Read aisles 1 to 12, then tell me how many units bin A1-B7 holds."


def read_aisle(aisle: int) -> str:
    """List the bins of one aisle, with the units in each."""
    return "\n".join(f"bin A{aisle}-B{n}: {(aisle * 31 + n * 17) % 90} units" for n in range(1, 81))


def report_swap(swap) -> None:
    print(f"Handoff ({swap.reason}): {swap.tokens_before:,} tokens are now {swap.tokens_after:,}.")
