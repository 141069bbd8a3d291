"""A file's bytes, plain or gzipped, as text."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted

_ENCODING_SAMPLE_BYTES = 64 << 20


def _open_bytes(path: Path) -> Any:
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if zipped else path.open("rb")


def encoding_of(path: Path, code_page: str) -> str:
    with _open_bytes(path) as file:
        sample = file.read(_ENCODING_SAMPLE_BYTES)
        # End the sample between characters: at an even offset, before a byte that starts one.
        while len(sample) >= _ENCODING_SAMPLE_BYTES and file.peek(1)[:1] >= b"\x80":
            sample += file.read(2)
    readings = charset_normalizer.from_bytes(
        sample, cp_isolation=["utf_8", "utf_16", code_page], threshold=10, preemptive_behaviour=False
    )
    # Its ranking goes by looks, and can put a code page above valid UTF-8, which is no accident.
    best = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if best is None:
        raise InputError(
            "The file is not text in UTF-8, UTF-16 or Windows-1252. Name its ", Option("encoding"), "."
        )
    return best.encoding


@contextmanager
def decoding_errors(encoding: str | None) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(f"The file is not all {encoding} text. Name its ", Option("encoding"), ".") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError("The gzip file is damaged or cut short.") from None


def open_text(path: Path, encoding: str) -> IO[str]:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(Option("encoding"), f": {quoted(encoding)} is not a known encoding.") from None
    return io.TextIOWrapper(_open_bytes(path), encoding)
