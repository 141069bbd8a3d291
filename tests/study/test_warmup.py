import subprocess
import sys

UNCOMPILED_AFTER_WARMUP = """
import importlib, pkgutil, arboleda, arboleda.engine
arboleda.warmup()
for found in pkgutil.walk_packages(arboleda.engine.__path__, "arboleda.engine."):
    for name, value in vars(importlib.import_module(found.name)).items():
        if getattr(value, "targetoptions", {}).get("nogil"):
            print(name, len(value.signatures))
"""


def test_warmup_reaches_every_kernel():
    printed = subprocess.check_output([sys.executable, "-c", UNCOMPILED_AFTER_WARMUP], text=True)
    variants = {name: int(count) for name, count in map(str.split, printed.splitlines())}
    assert variants["walk_dense"] == 2
    assert [name for name, count in variants.items() if count == 0] == []
