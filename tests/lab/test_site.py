import re

import pytest

from arboleda.lab import cell
from arboleda.lab.scenes import SCENES
from arboleda.lab.site import texts

TEXTS = texts()
LABS = [name for name, words in TEXTS["en"].items() if "scenes" in words]


def outline(value, key=""):
    """All but the wording: keys, lengths, placeholders, decimal figures, settings and right answers."""
    if isinstance(value, dict) and key != "settings":
        return {name: outline(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [outline(item) for item in value]
    if isinstance(value, str) and key not in ("scene", "lab"):
        return sorted(re.findall(r"\{\w+\}|\d+\.\d+", value)) if key != "code" else len(value.splitlines())
    return value


def test_both_languages_say_the_same_things():
    assert list(TEXTS) == ["en", "es"]
    assert outline(TEXTS["es"]) == outline(TEXTS["en"])


@pytest.mark.parametrize("lab", LABS)
def test_each_question_sets_up_a_scene_of_its_lab(lab):
    for question in TEXTS["en"][lab]["questions"]:
        assert question["scene"] in TEXTS["en"][lab]["scenes"]
        assert SCENES[question["scene"]].frame({name: str(v) for name, v in question["settings"].items()})


@pytest.mark.parametrize("lab", LABS)
def test_a_lab_s_cell_prints_the_same_figures_in_both_languages(lab, capsys):
    figures = []
    for words in TEXTS.values():
        assert cell.run(words[lab]["cell"]["code"]) is None
        figures.append(re.findall(r"\d[\d.]*", capsys.readouterr().out))
    assert figures[0] == figures[1] != []


def test_a_cell_shows_its_last_expression_and_starts_afresh(capsys):
    assert cell.run("x = 6\nx\nx * 7") is None
    assert capsys.readouterr().out == "42\n"
    assert "NameError" in cell.run("x").traceback


@pytest.mark.parametrize(
    ("code", "error"), [("x = 0\n1 / x", "ZeroDivisionError"), ("x = 0\nx +", "SyntaxError")]
)
def test_a_cell_s_error_points_at_the_learner_s_line_alone(code, error):
    shown, needs_estimators = cell.run(code)
    assert not needs_estimators
    assert re.findall(r'File "(.*)", line (\d+)', shown) == [("<cell>", "2")]
    assert error in shown


def test_a_huge_error_is_shortened():
    shown = cell.run("raise ValueError('x' * 10**6)").traceback
    assert "ValueError: xxx" in shown
    assert len(shown) < 3000


@pytest.mark.parametrize("lab", LABS)
def test_the_scenes_of_a_lab_share_no_setting_as_they_share_an_address(lab):
    names = [name for scene in TEXTS["en"][lab]["scenes"] for name in SCENES[scene].settings]
    assert len(names) == len(set(names))
