"""The engine is the same engine interpreted, with bounds checks, and on any processor."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite.binding import get_host_cpu_features

HERE = Path(__file__).parent

DIGEST = """
import hashlib, numpy as np
from arboleda.methods import fit_forest, fit_gradient_boosting, fit_histogram_boosting
from arboleda.methods.losses import Tweedie
from tests.engine.families import FAMILIES, Table
rng = np.random.default_rng(0)
X = rng.random((3000, 6))
y = X[:, 0] * X[:, 1] + rng.random(3000)
forest = fit_forest(X, y, n_estimators=3, max_features=2, seed=0)
boosted = fit_gradient_boosting(X, (3 * y).astype(int), n_estimators=3, seed=0)
options = {"max_iter": 3, "subsample": 0.8, "sample_weight": rng.random(3000), "seed": 0}
binned = [
    fit_histogram_boosting(X, y, max_iter=3, monotonic_cst=[1, 0, 0, 0, 0, -1], seed=0),
    fit_histogram_boosting(X, y, loss=Tweedie(1.5), **options),
    fit_histogram_boosting(X, y > 1, **options),
    fit_histogram_boosting(np.floor(20 * X), (3 * y).astype(int), categorical=np.arange(6) < 1, **options),
]
symmetric = FAMILIES["symmetric, six classes"](Table())
parts = [model.trees.nodes.tobytes() + model.scores(X).tobytes() for model in (forest, boosted, *binned)]
parts.append(symmetric.trees.nodes.tobytes() + symmetric.trees.vectors.tobytes())
print(hashlib.sha256(b"".join(parts)).hexdigest())
"""


def run_python(*arguments, **settings):
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | settings,
        cwd=HERE.parents[1],
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("switch", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
def test_the_engines_tests_pass_with(switch):
    result = run_python(
        "-m",
        "pytest",
        "-q",
        "-x",
        str(HERE),
        str(HERE.parent / "methods"),
        f"--ignore={__file__}",
        **{switch: "1"},
    )
    assert result.returncode == 0, result.stdout[-3000:]


def test_a_generic_processor_gives_the_same_bits_and_only_first_use_compiles(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    first, later = run_python("-c", DIGEST, **generic), run_python("-c", DIGEST, **generic)
    assert len(first.stdout) > 64
    assert first.stdout == later.stdout == run_python("-c", DIGEST).stdout
    assert ["compiling" in line for line in first.stderr.splitlines()] == [True]
    assert later.stderr == ""


@pytest.mark.skipif(not get_host_cpu_features().get("avx512vl"), reason="needs AVX-512 to compare with")
def test_avx2_alone_gives_the_same_bits(tmp_path):
    avx2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2", "NUMBA_CACHE_DIR": str(tmp_path)}
    digest = run_python("-c", DIGEST, **avx2).stdout
    assert len(digest) > 64
    assert digest == run_python("-c", DIGEST).stdout
