"""The files of the page, which the server and the export share."""

import json
import tomllib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from arboleda.lab.runtime import Runtime
from arboleda.lab.scenes import SCENES

_PAGE, _TEXT = Path(__file__).with_name("page"), Path(__file__).with_name("text")

MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".wasm": "application/wasm",
    ".whl": "application/zip",
    ".zip": "application/zip",
}


def texts() -> dict[str, dict[str, Any]]:
    """For each language, its files by name."""
    return {
        folder.name: {path.stem: tomllib.loads(path.read_text("utf-8")) for path in folder.glob("*.toml")}
        for folder in sorted(_TEXT.glob("*/"))
    }


def site_files(runtime: Runtime, is_served: bool) -> dict[str, bytes]:
    """Contents by path. A served page gets its frames from the server, and needs Pyodide only for cells."""
    scenes = {
        name: {key: asdict(setting) for key, setting in scene.settings.items()}
        for name, scene in SCENES.items()
    }
    python = {"runtime": runtime.address, "numpy": runtime.numpy, "is_remote": runtime.is_remote}
    site = {"is_served": is_served, "python": python, "scenes": scenes, "texts": texts()}
    page = [path for path in sorted(_PAGE.rglob("*")) if path.suffix in MEDIA_TYPES]
    files = {path.relative_to(_PAGE).as_posix(): path.read_bytes() for path in page}
    return files | runtime.files | {"site.json": json.dumps(site, ensure_ascii=False, indent=1).encode()}
