"""The labs as a static site, in which Pyodide runs the scenes and the cells."""

import io
import os
import zipfile
from contextlib import ExitStack
from pathlib import Path

import arboleda
from arboleda.files.output.destination import is_stream, write_output
from arboleda.files.output.undo import undoing
from arboleda.lab.site import site_files

PYODIDE_VERSION = "314.0.8"
_OFFICIAL_RUNTIME = f"https://cdn.jsdelivr.net/pyodide/v{PYODIDE_VERSION}/full/"

_RUNTIME_FILES = (
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "python_stdlib.zip",
    "pyodide-lock.json",
)
_NUMPY_WHEEL = "numpy-*wasm32.whl"
_SOURCES = (
    "__init__.py",
    "engine/**/*.py",
    "methods/*.py",
    "lab/__init__.py",
    "lab/cell.py",
    "lab/scenes/*.py",
)


def export_site(folder: Path, runtime: Path | None = None) -> None:
    """Write the whole site or none, replacing no file. `runtime` is a Pyodide and NumPy to put in it."""
    if is_stream(folder):
        raise ValueError(f"The labs are many files, so they need a folder, which {folder} is not.")
    if runtime is None:
        files = site_files({"runtime": _OFFICIAL_RUNTIME, "numpy": "numpy"})
    else:
        *pyodide, wheel = _runtime_paths(runtime)
        files = site_files({"runtime": "runtime/", "numpy": wheel.name})
        files |= {f"runtime/{path.name}": path.read_bytes() for path in (*pyodide, wheel)}
    files["arboleda.zip"] = _zipped_sources()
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


def _runtime_paths(runtime: Path) -> list[Path]:
    paths = []
    for pattern in (*_RUNTIME_FILES, _NUMPY_WHEEL):
        found = sorted(runtime.glob(pattern))
        if len(found) != 1:
            raise ValueError(
                f"The runtime folder {runtime} must hold one {pattern}, but has {len(found) or 'none'}. "
                f"It needs Pyodide {PYODIDE_VERSION} and a NumPy wheel built for it."
            )
        paths += found
    return paths


def _zipped_sources() -> bytes:
    package, zipped = Path(arboleda.__file__).parent, io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        for path in sorted(path for pattern in _SOURCES for path in package.glob(pattern)):
            entry = zipfile.ZipInfo(path.relative_to(package.parent).as_posix())
            archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)
    return zipped.getvalue()
