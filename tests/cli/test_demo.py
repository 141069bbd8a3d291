import re


def test_the_demo_scores_a_forest(run):
    assert float(re.search(r"Accuracy +(\S+)", run("demo").out)[1]) > 0.94
