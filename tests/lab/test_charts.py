"""Charts show every value where it is, and their labels can be read."""

import pytest

from tests.lab.learner import Learner

HARD_CASES = [
    "tree?cut=4&draw=2",
    "tree?cut=15.5&draw=200",
    "averaging?voters=75&skill=30&trees=1&max_features=1&compare=1-2-3-4-5",
    "bagging?trees=2&resampling=bootstrap&seed=4",
    "bagging?trees=100&resampling=bootstrap&depth=1&seed=7",
    "importance?noise=1000&copy=on",
    "importance?noise=1000&rows=train&sample=9",
    "adaboost?round=3",
    "adaboost?round=10",
    "adaboost?data=circle&round=2",
    "strength?rounds=100&noise=25",
    "strength?rounds=100&noise=30&sample=2&stopping=on",
    "gradient?step=2&rounds=1&rate=0.03&height=15&round=6",
    "gradient?step=3&depth=3&height=-6&loss=log_loss",
]

FIND_FAULTS = """() => {
  const faults = [];
  const report = (element, fault) => faults.push(`${element.closest("figure")?.dataset.figure}: ${fault}`);
  for (const plot of document.querySelectorAll(".plot:not(.plane)")) {
    const axes = plot.querySelector("svg").viewBox.baseVal;
    const isInside = (x, y) =>
      Math.min(x - axes.x, axes.x + axes.width - x, y - axes.y, axes.y + axes.height - y) > -1;
    for (const path of plot.querySelectorAll("svg svg path")) {
      const { x, y, width, height } = path.getBBox();
      if (!isInside(x, y) || !isInside(x + width, y + height)) report(path, `${path.classList} is clipped`);
    }
    for (const dot of plot.querySelectorAll("circle")) {
      if (!isInside(dot.cx.baseVal.value, dot.cy.baseVal.value)) report(dot, `${dot.classList} is outside`);
    }
  }
  for (const group of document.querySelectorAll(".plot, .readouts, .questions li, header")) {
    const labels = [...group.querySelectorAll("text, dd, summary, .link, .languages, .brand, nav")];
    const boxes = labels.map((label) => {
      const range = new Range();
      range.selectNodeContents(label);
      return range.getBoundingClientRect();
    });
    boxes.forEach((a, i) => boxes.slice(0, i).forEach((b, j) => {
      const [across, down] = [["left", "right"], ["top", "bottom"]].map(
        ([low, high]) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]));
      if (across > -1 && down > 3) report(group, `${labels[j].textContent} meets ${labels[i].textContent}`);
    }));
  }
  for (const table of document.querySelectorAll("figure table")) {
    if (table.offsetWidth > table.parentElement.clientWidth + 1) report(table, "the table is cut off");
  }
  if (document.documentElement.scrollWidth > innerWidth) faults.push("The page is too wide");
  return faults;
}"""


@pytest.mark.parametrize(("width", "language"), [(360, "es"), (870, "en"), (1280, "es")])
def test_no_value_is_clipped_and_no_labels_collide(served, open_page, width, language):
    learner = Learner(open_page(served, locale=language, viewport={"width": width, "height": 800}), language)
    faults = {}
    for case in HARD_CASES:
        learner.go_to(case)
        faults[case] = learner.page.evaluate(FIND_FAULTS)
    assert {case: found for case, found in faults.items() if found} == {}
