"""Tell the reader when a notebook ran with other parameters than its prose describes."""

import json
import os
import re
from pathlib import Path
from typing import Any


def without_folders(value: object) -> object:
    """A parameter's value, with only the name of any FILE or FILE:TARGET in it."""
    if isinstance(value, list):
        return [without_folders(item) for item in value]
    if isinstance(value, str) and os.path.isabs(value):
        for file in (value[: end.start()] for end in re.finditer(":|$", value)):
            if os.path.isfile(file):
                return os.path.basename(file) + value.removeprefix(file)
    return value


def spell(value: object) -> str:
    """A parameter's value as it is typed after -p."""
    value = without_folders(value)
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def note(changed: dict[str, object]) -> str:
    """The note, in Markdown."""
    values = "; ".join(f"{name} = {spell(value)}" for name, value in changed.items())
    # As character references, a user's punctuation cannot be read as Markdown or HTML.
    values = re.sub(r"[^\w =,;.-]|_", lambda match: f"&#{ord(match[0])};", values)
    return (
        f"> **Run with other parameters:** {values}. Tables, figures and computed sentences "
        "come from this run. The prose describes the defaults."
    )


def edited(names: dict[str, Any]) -> dict[str, object]:
    """Those of a kernel's variables that are changed parameters, if JupyterLab runs it.

    Saving overwrites the parameters cell, so `rse refresh` keeps the defaults in the metadata.
    """
    path = Path(names.get("__session__", ""))
    if path.suffix != ".ipynb" or not path.is_file():
        return {}
    defaults = json.loads(path.read_bytes())["metadata"].get("rse", {}).get("defaults", {})
    return {
        name: names[name]
        for name, default in defaults.items()
        if name not in ("out", "n_jobs") and spell(names.get(name, default)) != spell(default)
    }
