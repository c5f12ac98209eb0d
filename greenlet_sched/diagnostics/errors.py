"""Describes an exception for a report."""


def describe(error: Exception) -> str:
    """An exception as its traceback would end."""
    if isinstance(error, ExceptionGroup):
        return "\n".join(dict.fromkeys(describe(inner) for inner in error.exceptions))
    return f"{type(error).__name__}: {error}".removesuffix(": ")
