import re
import tomllib
from importlib.resources import files

from arboleda.messages.wording import Wording


def test_both_languages_say_the_same_things():
    def placeholders(lang):
        texts = tomllib.loads((files("arboleda.messages") / "text" / f"{lang}.toml").read_text("utf-8"))
        return {
            (part, key): set(re.findall(r"{\w+}", text))
            for part in texts
            for key, text in texts[part].items()
        }

    assert placeholders("es") == placeholders("en")


def test_a_share_is_never_rounded_to_all_or_none():
    shares = [Wording("en").percent(share) for share in (0, 0.0001, 0.9999, 1)]
    assert shares == ["0.0%", "0.1%", "99.9%", "100.0%"]


def test_a_region_sets_the_decimal_mark():
    written = [Wording(lang).fixed(1234.5, 1) for lang in ("en", "es", "es-CO", "es_mx")]
    assert written == ["1,234.5", "1\u202f234,5", "1\u202f234,5", "1\u202f234.5"]
    assert Wording("es").percent(float("nan")) == "n/d"


def test_long_names_that_differ_at_the_end_stay_distinct():
    assert Wording().name("x" * 500 + "1") != Wording().name("x" * 500 + "2")
