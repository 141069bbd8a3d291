"""The package's names: loaded on first use, and all in the reference."""

import ast
import inspect
import py_compile
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import arboleda
import arboleda.methods

REFERENCE = (Path(__file__).parents[1] / "docs" / "reference.md").read_text(encoding="utf-8")
PUBLIC = {name: home for home in (arboleda, arboleda.methods) for name in home.__all__}


def test_the_reference_names_everything_public_and_nothing_else():
    assert {"Ensemble", *re.findall(r"`(\w+)\(", REFERENCE.partition("| Member |")[0])} == {*PUBLIC, "help"}
    assert "`Ensemble`" in REFERENCE


@pytest.mark.parametrize("name", sorted(PUBLIC.keys() - {"Ensemble"}))
def test_the_reference_gives_true_signatures(name):
    [written] = re.findall(rf"`{name}\((.*?)\)`", REFERENCE)
    shown = inspect.signature(eval(f"lambda {written.removesuffix(', ...')}: None", {"np": np})).parameters
    real = inspect.signature(getattr(PUBLIC[name], name)).parameters
    assert [(p.kind, p.default) for p in shown.values()] == [(real[n].kind, real[n].default) for n in shown]
    assert written.endswith("...") or list(shown) == list(real)


def test_importing_the_package_loads_no_library():
    code = "import sys, arboleda; print('save' in dir(arboleda), 'numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True", "False"]


def test_type_checkers_see_the_names_that_python_does():
    nodes = ast.walk(ast.parse(inspect.getsource(arboleda)))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    seen = {alias.asname: node.module for node in imports for alias in node.names if alias.asname}
    assert seen == {name: getattr(arboleda, name).__module__ for name in arboleda.__all__}


def test_the_names_need_no_source_file(tmp_path):
    py_compile.compile(arboleda.__file__, tmp_path / "arboleda" / "__init__.pyc")
    code = "import arboleda; print(arboleda.__file__[-4:], *arboleda.__all__)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path)
    assert printed.split() == [".pyc", *arboleda.__all__]


@pytest.mark.parametrize(
    ("name", "home"),
    [
        ("export_graphviz", "tree"),
        ("VotingClassifier", "ensemble"),
    ],
)
def test_a_name_that_only_scikit_learn_has_says_where_it_is(name, home):
    with pytest.raises(ImportError, match=f"Arboleda has no {name}.*from sklearn.{home}"):
        exec(f"from arboleda import {name}")
