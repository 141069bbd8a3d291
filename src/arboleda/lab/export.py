"""The labs as a static site, in which Pyodide runs the scenes and the cells."""

import os
from contextlib import ExitStack
from pathlib import Path

from arboleda.files.output.destination import is_stream, write_output
from arboleda.files.output.undo import undoing
from arboleda.lab.runtime import find_runtime
from arboleda.lab.site import site_files


def export_site(folder: Path, runtime: Path | None = None) -> None:
    """Write the whole site or none, replacing no file. `runtime` is a Pyodide and NumPy to put in it."""
    if is_stream(folder):
        raise ValueError(f"The labs are many files, so they need a folder, which {folder} is not.")
    files = site_files(find_runtime(runtime), is_served=False)
    for name in files:
        if os.path.lexists(folder / name):
            raise ValueError(f"{folder / name} already exists. Export to a new or empty folder.")
    with ExitStack() as written:
        for name, content in files.items():
            path = folder / name
            for parent in reversed(path.parents):
                if not os.path.lexists(parent):
                    written.enter_context(undoing(parent.rmdir))
                    parent.mkdir()
            written.enter_context(undoing(path.unlink))
            write_output([content], path)
