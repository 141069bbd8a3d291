"""What a browser needs to run the engine: Pyodide, NumPy and our sources."""

import io
import zipfile
from pathlib import Path
from typing import NamedTuple

import arboleda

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
    "methods/**/*.py",
    "lab/__init__.py",
    "lab/cell.py",
    "lab/scenes/*.py",
)


class Runtime(NamedTuple):
    address: str
    """Of Pyodide's folder: on the web, or relative to the page."""
    numpy: str
    """A package that Pyodide knows, or a wheel in its folder."""
    files: dict[str, bytes]
    """What the site has to hold, by path."""

    @property
    def is_remote(self) -> bool:
        return "://" in self.address


def find_runtime(folder: Path | None) -> Runtime:
    """The copy of Pyodide and NumPy in a folder, or else the official one."""
    sources = {"arboleda.zip": _zipped_sources()}
    if folder is None:
        return Runtime(_OFFICIAL_RUNTIME, "numpy", sources)
    *pyodide, wheel = _runtime_paths(folder)
    copies = {f"runtime/{path.name}": path.read_bytes() for path in (*pyodide, wheel)}
    return Runtime("runtime/", wheel.name, copies | sources)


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
