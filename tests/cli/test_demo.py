import re
from pathlib import Path


def test_the_demo_compares_the_models_and_writes_their_report(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    accuracy = float(re.search(r"AdaBoost +(\S+)", run("demo").out)[1])
    page = Path("arboleda-demo.html").read_text("utf-8")
    assert accuracy > 0.96
    assert f"right for {accuracy:.1%} of new rows" in page
    assert "Wolberg" in page
    assert 'class="warning"' not in page
