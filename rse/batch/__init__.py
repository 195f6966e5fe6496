"""Run the notebooks with papermill, and publish what they make."""

import sys

# nbformat imports jsonschema, which would import this if JupyterLab had installed it. It takes
# seconds to build a grammar of web addresses, and the schema of a notebook has no use for one.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]


class Refused(Exception):
    """A request that cannot be carried out. Its message is one line for the user."""


class Failed(Exception):
    """A cell raised an error. The message names the notebook."""
