"""A cached kernel is used whenever it is sound, and never otherwise."""

import os
import subprocess
import sys

import pytest

from arboleda.engine.runtime.compiler import COMPILED

pytestmark = pytest.mark.skipif(not COMPILED, reason="nothing is compiled")

USE_A_KERNEL = """
import numpy as np
from arboleda.engine.data.checksum import checksum
print(checksum(np.eye(3)))
"""


def use_a_kernel(folder, first=""):
    """What it gave, and whether it had to compile."""
    command, settings = [sys.executable, "-c", first + USE_A_KERNEL], {"NUMBA_CACHE_DIR": str(folder)}
    result = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=True)
    return int(result.stdout), "compiling" in result.stderr


def test_a_damaged_file_is_compiled_again_and_mended(tmp_path):
    answer, _ = use_a_kernel(tmp_path)
    [file] = tmp_path.rglob("*.kernel")
    sound = file.read_bytes()
    for damaged in (b"", sound[: len(sound) // 2], sound[:2000] + bytes(500) + sound[2500:]):
        file.write_bytes(damaged)
        assert use_a_kernel(tmp_path) == (answer, True)
    assert use_a_kernel(tmp_path) == (answer, False)


def test_another_abi_has_files_of_its_own(tmp_path):
    answer, _ = use_a_kernel(tmp_path)
    free_threaded = "import importlib.machinery as m; m.EXTENSION_SUFFIXES.insert(0, '.cpython-314t.so')"
    assert use_a_kernel(tmp_path, free_threaded) == (answer, True)
    assert use_a_kernel(tmp_path) == (answer, False)


def test_a_folder_that_cannot_be_written_is_still_read(tmp_path):
    # Permissions do not bind root, so the process is told that no folder is writable. A processor of
    # another name keeps it from finding the kernel in the package's own cache.
    generic = "import os; os.environ['NUMBA_CPU_NAME'] = 'generic'"
    answer, _ = use_a_kernel(tmp_path, generic)
    assert use_a_kernel(tmp_path, generic + "; os.access = lambda *_: False") == (answer, False)
