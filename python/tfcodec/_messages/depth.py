"""The two keywords that limit nesting in text and JSON."""

from tfcodec._native import MAX_DEPTH


def levels(max_depth: int, max_recursion_depth: int | None) -> int:
    """The levels allowed below the root. Google's keyword counts the root too."""
    if max_recursion_depth is None:
        return max_depth
    if max_recursion_depth < 1:
        raise ValueError("max_recursion_depth must be at least 1")
    return min(max_recursion_depth - 1, MAX_DEPTH)
