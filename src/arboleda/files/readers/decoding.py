"""A file's bytes, plain, gzipped or zipped, as text."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from arboleda.messages.errors import InputError
from arboleda.messages.option_name import Option
from arboleda.messages.quoting import quoted

_ENCODING_SAMPLE_BYTES = 64 << 20
_WESTERN_PAGES = ("cp1252", "cp850")
# Where one Western code page has these letters inside a word, the other has symbols or capitals.
_ACCENT_IN_WORD = re.compile(r"[âãäçèêôöúüÑ](?<=[A-Za-z].)[A-Za-z]|[éíñó](?<=[A-Za-z].)")


def _members(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if not re.search(r"^__MACOSX/|(^|/)\.|/$", name)]


def is_zipped_text(path: Path) -> bool:
    """Whether this is a zip archive of just one CSV or TSV file."""
    if not zipfile.is_zipfile(path):
        return False
    with decoding_errors(path, None), zipfile.ZipFile(path) as archive:
        names = _members(archive)
    return len(names) == 1 and Path(names[0]).suffix.lower() in (".csv", ".tsv", ".txt", ".data", "")


def _open_bytes(path: Path) -> Any:
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PK\x03\x04":
        with zipfile.ZipFile(path) as archive:
            try:
                return archive.open(_members(archive)[0])
            except RuntimeError:  # A password, or a rare kind of compression.
                raise InputError("The zip archive cannot be opened. Unpack it first.") from None
    return gzip.open(path) if signature.startswith(b"\x1f\x8b") else path.open("rb")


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
    if best is not None and (best.encoding.startswith("utf") or code_page not in _WESTERN_PAGES):
        return best.encoding
    # Nor can it tell the Western pages apart. The line of any stray byte is named when it is read.
    choices = dict.fromkeys([code_page, "utf_8", *(_WESTERN_PAGES if code_page in _WESTERN_PAGES else ())])
    return max(choices, key=lambda choice: len(_ACCENT_IN_WORD.findall(sample.decode(choice, "ignore"))))


@contextmanager
def decoding_errors(path: Path, encoding: str | None) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"The file is not all {encoding} text{_first_bad_line(path, encoding or 'utf_8')}. "
            "If the file is sound, it is in another encoding. Name its ",
            Option("encoding"),
            ".",
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile):
        raise InputError("The compressed file is damaged or cut short.") from None


def _first_bad_line(path: Path, encoding: str) -> str:
    with suppress(UnicodeError, EOFError), io.TextIOWrapper(_open_bytes(path), encoding, "replace") as text:
        for number, line in enumerate(text, 1):
            if (place := line.find("\ufffd")) >= 0:
                return f": line {number} has {quoted(line[max(place - 20, 0) : place + 20].strip())}"
    return ""


def open_text(path: Path, encoding: str) -> IO[str]:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(Option("encoding"), f": {quoted(encoding)} is not a known encoding.") from None
    return io.TextIOWrapper(_open_bytes(path), encoding)
