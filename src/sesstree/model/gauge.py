"""Token counts as people read them. Loaded by the hook and the status line: no imports."""

YELLOW, RED = "50000", "100000"
DEFAULT_WINDOW = 200_000  # assumed for a threshold in percent until the agent has reported its own


def compact(tokens: int) -> str:
    """420, 8.4k, 84k, 1.2M."""
    if tokens < 1000:
        return str(tokens)
    if tokens < 9950:
        return f"{tokens / 1000:.1f}k".replace(".0k", "k")
    if tokens < 999_500:
        return f"{round(tokens / 1000)}k"
    return f"{tokens / 1_000_000:.1f}M".replace(".0M", "M")


def limit(threshold: str, window: int) -> float:
    """A threshold (50000, 50k, 40%) in tokens."""
    number = float(threshold.rstrip("kK%").translate(str.maketrans("", "", ",_ ")))
    return number * {"k": 1000, "K": 1000, "%": window / 100}.get(threshold[-1], 1)
