"""The files that make up a folder of Parquet, in order, and the columns that their subfolders stand for."""

import re
from pathlib import Path
from urllib.parse import unquote

from arboleda.messages.errors import InputError

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# These keep removed rows on disk, and only their own records tell which files are live.
_LOGGED_TABLES = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


def folder_parts(folder: Path) -> dict[Path, dict[str, str | None]]:
    """Each file, with the keys and values of the `key=value` folders that it is in."""
    _refuse_logged_table(folder.resolve())
    # Writers keep their own records under names that start with a dot or an underscore.
    parts = [part.relative_to(folder) for part in folder.rglob("*") if part.is_file() and _is_parquet(part)]
    parts = [part for part in parts if not any(name[0] in "._" and "=" not in name for name in part.parts)]
    if not parts:
        raise InputError(f"{folder} is a folder with no Parquet files in it.")
    return {(folder / part).resolve(): _keys(part, folder) for part in sorted(parts, key=_natural_order)}


def _is_parquet(file: Path) -> bool:
    if file.suffix:
        return file.suffix.lower() in (".parquet", ".parq", ".pq")
    # Hive and Athena give their files no extension.
    with file.open("rb") as content:
        return content.read(4) == b"PAR1"


def _refuse_logged_table(folder: Path) -> None:
    while folder.name == "data" or "=" in folder.name:
        if _log_kind(folder):
            break
        folder = folder.parent
    if kind := _log_kind(folder):
        raise InputError(
            f"{folder} holds a table in the {kind} format, whose files include rows that were removed. "
            "Export its present rows as plain Parquet."
        )


def _log_kind(folder: Path) -> str | None:
    return next((kind for pattern, kind in _LOGGED_TABLES.items() if any(folder.glob(pattern))), None)


def _natural_order(part: Path) -> list[str | int]:
    """So that part.2 comes before part.10."""
    pieces = re.split("([0-9]+)", part.as_posix())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def _keys(part: Path, folder: Path) -> dict[str, str | None]:
    pairs = [name.partition("=") for name in part.parent.parts]
    if not all(key and equals for key, equals, _ in pairs):
        raise InputError(
            f"{folder} has Parquet files in subfolders, such as {part.parent}, that are not named key=value. "
            "Put its files in one folder, with any column that the subfolders' names stand for."
        )
    return {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, _, value in pairs}
