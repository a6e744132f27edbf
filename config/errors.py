"""The errors that afterword raises on purpose. Each message names the cause and the fix."""


class AfterwordError(Exception):
    """A job or a check failed."""


class InputError(AfterwordError):
    """An argument, or a file given as one, cannot be used."""

    exit_code = 2


class ConfigError(InputError):
    """A setting cannot be used."""


class ModelError(AfterwordError):
    """A model could not be loaded or reached, or its reply could not be used."""


class ModelUnavailableError(ModelError):
    """The fault is the model's and not the text's, so the next transcript would fail as well."""


class TooLongError(ModelError):
    """The request or its reply did not fit. A smaller one may."""


class DeferredError(AfterwordError):
    """The work has to wait: a cap is reached, or the time is wrong for it."""
