"""The file around the tensors: safetensors, with a header that has the format's version and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy
from numpy.typing import NDArray

import arboleda
from arboleda.formats.model_file.migrations import VERSION
from arboleda.messages.errors import InputError
from arboleda.messages.quoting import quoted

FORMAT = "arboleda"


def as_bytes(tensors: dict[str, NDArray[Any]]) -> bytes:
    header = {"format": FORMAT, "version": str(VERSION), "written_by": arboleda.__version__}
    return safetensors.numpy.save(tensors, header | {"sha256": checksum(header, tensors)})


def read(path: Path) -> tuple[dict[str, NDArray[Any]], int]:
    """The tensors of a file that is ours and undamaged, and its format version."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an Arboleda model: it is not a regular file.")
    with path.open("rb") as file:
        start = file.read(512)
    try:
        with safetensors.safe_open(path, "np") as opened:
            header = opened.metadata() or {}
            version = _version(header, path)
            tensors = {name: opened.get_tensor(name) for name in opened.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError, AttributeError) as error:
        raise InputError(f"{path} {_unreadable(start)}.") from error
    if header.pop("sha256", None) != checksum(header, tensors):
        raise InputError(f"{path} is damaged: its content has changed since it was saved.")
    return tensors, version


def checksum(header: dict[str, str], tensors: dict[str, NDArray[Any]]) -> str:
    layout = [(name, tensors[name].dtype.name, tensors[name].shape) for name in sorted(tensors)]
    digest = hashlib.sha256(json.dumps([sorted(header.items()), layout]).encode())
    for name, _, _ in layout:
        digest.update(tensors[name].astype(tensors[name].dtype.newbyteorder("<"), copy=False).data)
    return digest.hexdigest()


def _version(header: dict[str, str], path: Path) -> int:
    if header.get("format") != FORMAT:
        raise InputError(f"{path} is not an Arboleda model: it is a safetensors file of something else.")
    if header.get("version") not in [str(known) for known in range(1, VERSION + 1)]:
        raise InputError(
            f"{path} has format version {quoted(header.get('version'))}, from Arboleda "
            f"{quoted(header.get('written_by'))}. Arboleda {arboleda.__version__} reads versions 1 to "
            f"{VERSION}; upgrade it to open newer files."
        )
    return int(header["version"])


def _unreadable(start: bytes) -> str:
    if not start:
        return "is empty"
    if start[8:].startswith(b'{"__metadata__"'):
        return "is truncated or damaged"
    if start[0] == 0x80 and start[1:2] in (b"\2", b"\3", b"\4", b"\5"):
        return "is not an Arboleda model: it looks like a pickle, which is never opened as it can run code"
    return "is not an Arboleda model, or its start is damaged"
