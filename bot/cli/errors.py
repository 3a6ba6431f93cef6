"""The failure that a command reports in a sentence, with no traceback."""


class UsageError(Exception):
    """Something that the operator can mend. The message says what."""
