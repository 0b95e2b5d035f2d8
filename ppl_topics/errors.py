"""The errors that the package raises on purpose."""


class InputError(ValueError):
    """A file, corpus or setting cannot be used. The message names the cause."""


class NonFiniteError(FloatingPointError):
    """A fit produced NaN or infinity. The message names the step."""


class InputWarning(UserWarning):
    """The input was read, but perhaps not as it was meant. The message says how to settle it."""


class FitWarning(UserWarning):
    """A fit ended, but something went wrong in it. The message says what to try."""
