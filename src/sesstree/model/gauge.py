"""Token counts as people read them. Loaded by the hook and the status line: no imports."""


def compact(tokens: int) -> str:
    """420, 8.4k, 84k, 1.2M."""
    if tokens < 1000:
        return str(tokens)
    if tokens < 9950:
        return f"{tokens / 1000:.1f}k".replace(".0k", "k")
    if tokens < 999_500:
        return f"{round(tokens / 1000)}k"
    return f"{tokens / 1_000_000:.1f}M".replace(".0M", "M")
