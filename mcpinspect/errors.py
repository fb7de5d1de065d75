"""The one exception that users see."""


class Problem(Exception):
    """Something stops the command. The message names the cause; the command line prints it and exits with 2."""
