import warnings

import pytest

from arboleda import read_table


@pytest.fixture
def read(tmp_path):
    """Reads content as a file, and keeps what it was told in `read.notes`."""

    def read(content, **options):
        path = tmp_path / "table [1].dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            table = read_table(path, **options)
        read.notes = " ".join(str(warning.message) for warning in caught)
        return table

    return read
