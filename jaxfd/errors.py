"""The error that users can mend, and the warning that they should read.

A message names an argument in backticks, such as `width`. The command line shows that as the flag.
"""

import warnings
from collections.abc import Callable

type Note = Callable[[str], None]
"""Takes something that the user should know."""


class InputError(ValueError):
    """Something given to jaxfd cannot be used. The message names it and the way out."""


class JaxfdWarning(UserWarning):
    """Something that the user should know, though the call went on."""


def warn(text: str) -> None:
    """How a library call gives a note."""
    warnings.warn(text, JaxfdWarning, stacklevel=2)
