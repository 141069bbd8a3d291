import json
import subprocess
import sys

import pytest

from arboleda.cli import main
from arboleda.lab.runtime import PYODIDE_VERSION


def test_by_default_the_site_loads_the_official_pyodide(tmp_path):
    assert main(["lab", "--export", str(tmp_path)]) == 0
    python = json.loads((tmp_path / "site.json").read_bytes())["python"]
    assert python["runtime"].startswith("https://")
    assert python["runtime"].endswith(f"/pyodide/v{PYODIDE_VERSION}/full/")
    assert not (tmp_path / "runtime").exists()


def test_the_exported_engine_draws_drafts_with_numpy_alone(tmp_path):
    main(["lab", "--export", str(tmp_path)])
    script = """
import json, sys
sys.path.insert(0, "arboleda.zip")
sys.modules.update(dict.fromkeys(["numba", "scipy", "sklearn"]))
from arboleda.lab import scenes
settings = {"trees": "25", "resampling": "bootstrap", "depth": "1"}
drafts = [json.loads(scenes.answer("bagging", settings)) for _ in range(3)]
print("arboleda.zip" in scenes.__file__, [draft["progress"] for draft in drafts])
"""
    shown = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert shown == "True [0.4, 0.8, 1.0]\n"


def test_a_teacher_s_own_files_are_never_replaced(tmp_path, capsys):
    (tmp_path / "index.html").write_text("My course")
    assert main(["lab", "--export", str(tmp_path)]) == 1
    assert "index.html already exists" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["My course"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--export", "site", "--runtime", "."], "must hold one pyodide.mjs"),
        (["--runtime", "."], "must hold one pyodide.mjs"),
        (["--export", "site", "--port", "80"], "takes no --port"),
        (["--port", "70000"], "65535"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["lab", *arguments]) != 0
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
