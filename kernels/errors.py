"""The one error that is meant for users."""


class MetacompError(Exception):
    """A fault that the user can mend. Its message gives the cause and the cure, and is shown without a traceback."""
