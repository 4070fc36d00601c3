"""The error and the warning that users can catch."""

from numbers import Integral


class InputError(ValueError):
    """Input that cannot be analysed. The message names the cause and a remedy."""


class FitWarning(UserWarning):
    """A doubtful fit. Its intervals are as wide as the doubt."""


def check_counts(**counts: tuple[object, int]) -> None:
    """Refuse any argument, given as name=(value, least), that is not a whole number that large."""
    for name, (value, least) in counts.items():
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(f"{name}={value!r} must be a whole number, at least {least}.")
