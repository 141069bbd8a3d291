"""The commands of docs/decisions.md print what the page shows."""

import re
import shlex
from pathlib import Path

from arboleda.cli import main

PAGE = (Path(__file__).parents[2] / "docs" / "decisions.md").read_text(encoding="utf-8")


def words(text):
    """With figures to three decimals, and no dates."""
    text = re.sub(r"\d{4}-\d\d-\d\d", "", text)
    return " ".join(re.sub(r"\d\.\d{4,}", lambda long: f"{float(long[0]):.3f}", text).split())


def test_the_page_shows_what_its_commands_print(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    steps = re.findall(r"```sh\narboleda (.*)\n```\n\n```text\n((?s:.*?))```", PAGE)
    assert len(steps) == 4
    for command, shown in steps:
        assert main(shlex.split(command)) == 0
        assert words(shown) in words("".join(capfd.readouterr()))
