"""The error that users can mend."""


class InputError(ValueError):
    """Something given to jaxfd cannot be used. The message names it and the way out."""
