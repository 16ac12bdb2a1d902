"""The one exception that a user is meant to read."""


class InputError(Exception):
    """A file, option or machine cannot do the job. The message names it and the cause.

    The command line prints the message alone and exits with status 2.
    """
