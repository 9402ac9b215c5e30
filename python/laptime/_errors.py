"""The exception that laptime raises, and the warning that it gives."""

import warnings
from collections.abc import Iterable


class Error(ValueError):
    """Bad usage or unusable input. The message names the file and the cause."""


class InputWarning(UserWarning):
    """Damage or a doubt that did not stop a command. `Result.warnings` has each with its code."""


def issue_warnings(coded_messages: Iterable[tuple[str, str]], stacklevel: int) -> None:
    """Gives an `InputWarning` for each code and message. `stacklevel` counts from the caller."""
    for code, message in coded_messages:
        warnings.warn(f"{message} [{code}]", InputWarning, stacklevel=stacklevel + 1)
