"""Where output goes: a file, which appears whole or not at all, or a stream such as standard output."""

import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from arboleda.files.output.undo import undoing
from arboleda.messages.errors import InputError

_STANDARD_OUTPUT = 1
_MOST_LINKS = 40
_PREFIX = ".arboleda-"


def is_standard_output(path: str | PathLike[str]) -> bool:
    return _descriptor(Path(path)) == _STANDARD_OUTPUT


def is_stream(path: str | PathLike[str]) -> bool:
    """Whether the output is an open descriptor, a pipe or a device: written to, and never replaced."""
    path = Path(path)
    return _descriptor(path) is not None or path.is_fifo() or path.is_char_device()


def output_name(path: str | PathLike[str]) -> str:
    return "standard output" if is_standard_output(path) else os.fspath(path)


def check_output(path: str | PathLike[str], *inputs: str | PathLike[str]) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace an input."""
    path = Path(path)
    status, folder = _status(path), _real(path).parent
    for source in filter(Path.exists, map(Path, inputs)):
        is_same = status is not None and os.path.samestat(status, source.stat())
        if is_same or (folder == _real(source) and not is_stream(path)):
            raise InputError(f"The output {path} would overwrite the input. Choose another name.")
    if is_stream(path):
        return
    if status is not None and not stat.S_ISREG(status.st_mode):
        raise InputError(f"The output {path} is not a regular file.")
    if not folder.is_dir():
        raise InputError(f"The output's folder {path.parent} does not exist.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"The output's folder {path.parent} is not writable.")


def write_output(chunks: Iterable[bytes], path: str | PathLike[str]) -> None:
    """Write the chunks in order. A file keeps its old content unless they are all made and written."""
    path = Path(path)
    if is_stream(path):
        with _opened(_descriptor(path) or path, "wb", path) as stream:
            _write(chunks, stream, path)
        return
    # On Windows a file keeps the permissions of the folder it was made in, so the draft is made in place.
    status, target = _status(path), _real(path)
    draft = target.with_name(_PREFIX + secrets.token_hex(8))
    with undoing(draft.unlink):
        with _opened(draft, "xb", path) as file:
            if status is not None:
                with naming_failures(path):
                    draft.chmod(stat.S_IMODE(status.st_mode))
            _write(chunks, file, path)
            with naming_failures(path):
                os.fsync(file.fileno())
        with naming_failures(path):
            draft.replace(target)


@contextmanager
def scratch_folder(path: str | PathLike[str]) -> Iterator[Path]:
    """A temporary folder for making the output. It is on the same disk, as the system's may be small."""
    with naming_failures(path):
        scratch = TemporaryDirectory(prefix=_PREFIX, dir=None if is_stream(path) else _real(path).parent)
    with undoing(scratch.cleanup), scratch as folder:
        yield Path(folder)


@contextmanager
def naming_failures(path: str | PathLike[str]) -> Iterator[None]:
    """Make an `OSError` name the output, where it would name a draft or no file at all."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), output_name(path)) from error


@contextmanager
def _opened(place: Path | int, mode: str, path: Path) -> Iterator[BinaryIO]:
    with naming_failures(path):
        file = open(place, mode, closefd=isinstance(place, Path))  # noqa: SIM115
    try:
        yield file  # type: ignore[misc]
    finally:
        # After a failed write, closing tries it again and would hide the first error.
        with suppress(OSError):
            file.close()


def _write(chunks: Iterable[bytes], file: BinaryIO, path: Path) -> None:
    # Making a chunk may read other files, whose failures are not the output's.
    for chunk in chunks:
        with naming_failures(path):
            file.write(chunk)
            file.flush()


def _descriptor(path: Path) -> int | None:
    """The open descriptor that `-`, `/dev/stdout`, `/dev/fd/3` or a link to one of them stands for."""
    if path == Path("-"):
        return _STANDARD_OUTPUT
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and _real(path.parent) == _real("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _status(path: Path) -> os.stat_result | None:
    """None if there is no such file yet. A loop of links is an error."""
    with suppress(FileNotFoundError, NotADirectoryError), naming_failures(path):
        return os.stat(_descriptor(path) or path)
    return None


def _real(path: str | PathLike[str]) -> Path:
    # Before Python 3.13, Path.resolve raises a RuntimeError on a loop of links.
    return Path(os.path.realpath(path))
