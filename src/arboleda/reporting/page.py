"""Filling a template. Everything that a page needs is inside the one file."""

from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

import arboleda
from arboleda.files.output.destination import write_output
from arboleda.messages.wording import Wording
from arboleda.reporting.panel import COLOURS, DASHES


def write_page(template: str, path: str | PathLike[str], words: Wording, **content: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("template")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(say=words, colours=COLOURS, dashes=DASHES)
    page = environment.get_template(template).render(
        version=arboleda.__version__, today=date.today().isoformat(), plotly=get_plotlyjs(), **content
    )
    write_output([page.encode()], path)
