"""What both kinds of page say first: a score in plain words, how the classes fare, and the gravest doubt."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from arboleda.insight.ranked_rows import gains
from arboleda.messages.wording import Wording
from arboleda.reporting.scored import FEW_ROWS, Scored
from arboleda.study.scores import Figure

_SHORTLISTS = (1, 2)  # In tenths of the rows.
_RARELY = 0.25
_NAMED_CLASSES = 3


class Doubt(NamedTuple):
    warning: str
    clause: str = ""
    """What the headline adds after "but", if the doubt is grave."""


class Finding(NamedTuple):
    headline: str
    sentences: list[str]
    warnings: list[str]

    def doubted(self, doubts: Sequence[Doubt], words: Wording) -> "Finding":
        """Many readers stop at the headline, so it carries the first grave doubt."""
        headline, clause = self.headline, next((doubt.clause for doubt in doubts if doubt.clause), "")
        if clause:
            headline = words("headline.but", headline=headline, clause=clause)
        return Finding(headline, self.sentences, [doubt.warning for doubt in doubts])


def score_in_words(
    figures: Mapping[str, Figure], metric: str, scored: Scored, words: Wording, **names: str
) -> Finding:
    """Of a model that beats no skill. `names` are those of the `model` and the `target`."""
    if not len(scored.classes):
        error, explained = figures["mae"], figures["r2"].value if "r2" in figures else 0.0
        kind, lede = "error", "error" if explained > 0 else "error_only"
        values = {
            "error": words.amount(error.value, error.value or error.baseline),
            "plain": words.amount(error.baseline, error.value or error.baseline),
            "explained": words.percent(explained, 0),
        }
    else:
        kind = lede = "auc" if metric == "auc" else "accuracy"
        values = dict(zip(("right", "plain"), map(words.percent, figures["accuracy"]), strict=True))
        if kind == "auc":
            values["auc"] = words.fixed(figures["auc"].value, 2)
            if shortlist := _shortlist(scored, words):
                kind, lede, values = "shortlist", "shortlist", values | shortlist
    return Finding(words(f"headline.{kind}", **values, **names), [words(f"lede.{lede}", **values)], [])


def too_few_in_words(scored: Scored, words: Wording) -> str:
    return words("lede.too_few_of_class" if len(scored.classes) else "lede.too_few")


def _shortlist(scored: Scored, words: Wording) -> dict[str, str]:
    """How much of one of two classes is among the rows ranked highest: an AUC in plain terms."""
    if scored.ranking is None:
        return {}
    found = gains(*scored.ranking)
    tenths = next((tenths for tenths in _SHORTLISTS if tenths / 10 >= found.precision[-1] - 1e-9), 5)
    return {
        "found": words.percent(found.share_found[tenths - 1], 0),
        "top": words.percent(tenths / 10, 0),
        "label": words.quote(scored.classes[scored.positive]),
    }


def class_doubts(scored: Scored, words: Wording) -> list[Doubt]:
    """The classes that have too few rows to judge, or that are seldom found."""
    doubts = []
    for code, found in scored.found.items():
        label, rows = words.quote(scored.classes[code]), int(scored.class_rows[code])
        if rows < FEW_ROWS:
            kind = "few"
        elif not found.rows:
            kind = "unscored"
        elif found.recall < _RARELY:
            kind = "rarely" if found.found else "never"
        else:
            continue
        warning = f"{_found_in_words(scored, code, words)} {words(f'classes.{kind}')}"
        if kind in ("rarely", "never") and scored.ranking is not None:
            warning += " " + words("classes.threshold")
        doubts.append(Doubt(warning, words(f"but.{kind}", label=label, count=rows)))
    more = len(doubts) - _NAMED_CLASSES
    return doubts[:_NAMED_CLASSES] + ([Doubt(words("classes.more", count=more))] if more > 0 else [])


def hardest_class(scored: Scored, words: Wording) -> list[str]:
    """A sentence on the class least often found, unless all its rows are, or a doubt says it."""
    if len(scored.found) < 2:
        return []
    code, found = next(iter(scored.found.items()))
    if found.found == found.rows or class_doubts(scored, words):
        return []
    return [
        words("classes.hardest", label=words.quote(scored.classes[code]), found=found.found, rows=found.rows)
    ]


def _found_in_words(scored: Scored, code: int, words: Wording) -> str:
    found, rows = scored.found[code], int(scored.class_rows[code])
    key = "classes.found" if found.rows == rows else "classes.found_of_scored"
    return words(
        key, label=words.quote(scored.classes[code]), count=rows, found=found.found, scored=found.rows
    )
