"""Errors that carry a message for the user: what is wrong, where, and what to do."""

from rec_tag.redaction import redacted


class RecTagError(Exception):
    """The command line prints these without a traceback."""

    exit_status = 2

    def __init__(self, message: str = "") -> None:
        super().__init__(redacted(message))


class DataError(RecTagError, ValueError):
    """An input file or table can't be used."""


class OptionError(RecTagError, ValueError):
    """A model name or an option is wrong."""


class WrongTaskError(OptionError, AttributeError):
    """A model was asked for a method that only another task's models have."""


class DownloadError(RecTagError):
    """A data set or an encoder can't be fetched."""


class StorageError(RecTagError):
    """A saved model, a checkpoint or an output file can't be read or written."""


class RequirementError(RecTagError):
    """A model falls short of what the user requires of it, and is held back."""

    exit_status = 3


class TrainingError(RecTagError):
    """Training broke down on valid input."""

    exit_status = 1
