"""Errors that are expected, and so are shown as one line rather than a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, option or argument cannot be used. The message names the place and the cause."""


class TrackerError(RuntimeError):
    """A tracker hung, died or broke its contract."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not one of `known`, with the likeliest one suggested."""
    names = list(known)
    close = get_close_matches(name, names, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names) or 'none'}"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def describe_error(error: BaseException) -> str:
    """One line, which names the type of an error that was not expected."""
    text = " ".join(str(error).split())
    expected = isinstance(error, InputError | TrackerError)
    return text if expected else f"{type(error).__name__}: {text}"
