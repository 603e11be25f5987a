"""The package's one warning."""


class FitWarning(UserWarning):
    """A fit does not describe its data. The result's printed report says the same."""
