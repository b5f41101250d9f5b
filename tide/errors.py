"""Errors whose message is written for the user; the command line prints them bare."""


class TideError(Exception):
    """Something that the user can put right."""


class DataError(TideError):
    """The frames, or the table that lists them, cannot be used."""


class UnavailableError(TideError):
    """A download is neither in the cache nor to be had now."""


class TrainingError(TideError):
    """Training diverged or learned nothing."""
