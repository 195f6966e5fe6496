"""Run the notebooks with papermill, and publish what they make."""


class Refused(Exception):
    """A request that cannot be carried out. Its message is one line for the user."""


class Failed(Exception):
    """A cell raised an error. The message names the notebook."""
