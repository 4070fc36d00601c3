"""The error and the warning that users can catch."""


class InputError(ValueError):
    """Input that cannot be analysed. The message names the column, row or argument, and a remedy."""


class FitWarning(UserWarning):
    """A doubtful fit. Its intervals are as wide as the doubt."""
