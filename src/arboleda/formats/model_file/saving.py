"""The model file: one safetensors file, which holds no code and is checked before anything uses it."""

import hashlib
import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

import arboleda
from arboleda.files.output.destination import check_output, write_output
from arboleda.formats.fitted import ensemble_of, is_own
from arboleda.formats.model_file.tensors import Inconsistent, Tensors, require
from arboleda.formats.model_file.values import Unstorable, put_estimator, take_estimator
from arboleda.messages.errors import InputError
from arboleda.messages.quoting import quoted

FORMAT, VERSION = "arboleda", 1
DESCRIPTION = "model"
"""The tensor that holds the model as JSON in UTF-8."""

_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
"""What Python and NumPy raise on a description of the wrong shape."""


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted estimator to `path`, which keeps its old content unless the whole save succeeds."""
    ensemble_of(model, "A model file")
    tensors = Tensors()
    try:
        if not is_own(type(model)):
            raise Unstorable(f"A model file cannot hold the subclass {type(model).__name__}.")
        description = json.dumps(put_estimator(model, tensors), separators=(",", ":"))
    except Unstorable as error:
        raise ValueError(f"{error} Pickle or joblib can store this model.") from None
    except Inconsistent as error:
        raise ValueError(f"This model could not be loaded again, as {error}.") from None
    tensors.by_name[DESCRIPTION] = np.frombuffer(description.encode(), np.uint8)
    header = {"format": FORMAT, "version": str(VERSION), "written_by": arboleda.__version__}
    header["sha256"] = checksum(header, tensors.by_name)
    check_output(path)
    write_output([safetensors.numpy.save(tensors.by_name, header)], path)


def load(path: str | PathLike[str]) -> Any:
    """The estimator that `save` wrote. No code in the file is run; any other file raises a `ValueError`."""
    tensors = Tensors(_read(Path(path)))
    try:
        model = take_estimator(json.loads(tensors.by_name.pop(DESCRIPTION).tobytes()), tensors)
        require("ensemble_" in vars(model), "it holds no fitted trees")
    except _MALFORMED as error:
        fault = error if isinstance(error, Inconsistent) else "its description of the model is malformed"
        raise InputError(f"{path} is not a valid model: {fault}.") from error
    return model


def checksum(header: dict[str, str], tensors: dict[str, NDArray[Any]]) -> str:
    layout = [(name, tensors[name].dtype.name, tensors[name].shape) for name in sorted(tensors)]
    digest = hashlib.sha256(json.dumps([sorted(header.items()), layout]).encode())
    for name, _, _ in layout:
        digest.update(tensors[name].astype(tensors[name].dtype.newbyteorder("<"), copy=False).data)
    return digest.hexdigest()


def _read(path: Path) -> dict[str, NDArray[Any]]:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an Arboleda model: it is not a regular file.")
    with path.open("rb") as file:
        start = file.read(512)
    try:
        with safetensors.safe_open(path, "np") as opened:
            header = opened.metadata() or {}
            _check_version(header, path)
            tensors = {name: opened.get_tensor(name) for name in opened.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError, AttributeError) as error:
        raise InputError(f"{path} {_unreadable(start)}.") from error
    if header.pop("sha256", None) != checksum(header, tensors):
        raise InputError(f"{path} is damaged: its content has changed since it was saved.")
    return tensors


def _check_version(header: dict[str, str], path: Path) -> None:
    if header.get("format") != FORMAT:
        raise InputError(f"{path} is not an Arboleda model: it is a safetensors file of something else.")
    if header.get("version") != str(VERSION):
        raise InputError(
            f"{path} has format version {quoted(header.get('version'))}, from Arboleda "
            f"{quoted(header.get('written_by'))}. Arboleda {arboleda.__version__} reads version {VERSION}; "
            "upgrade it to open newer files."
        )


def _unreadable(start: bytes) -> str:
    if not start:
        return "is empty"
    if start[8:].startswith(b'{"__metadata__"'):
        return "is truncated or damaged"
    if start[0] == 0x80 and start[1:2] in (b"\2", b"\3", b"\4", b"\5"):
        return "is not an Arboleda model: it looks like a pickle, which is never opened as it can run code"
    return "is not an Arboleda model, or its start is damaged"
