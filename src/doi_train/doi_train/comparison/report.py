"""Tables and pictures, as text and as one self-contained page."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from doi_core.files import replacing


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""

    def as_text(self) -> str:
        lines = [self.header, *self.rows]
        first, *others = (max(map(len, cells)) for cells in zip(*lines, strict=True))
        body = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in lines]
        return "\n".join(filter(None, [self.title, *body, self.note]))


@dataclass(frozen=True)
class Picture:
    title: str
    figure: Figure
    note: str = ""

    def as_base64(self) -> str:
        image = io.BytesIO()
        self.figure.savefig(image, format="svg")
        return base64.b64encode(image.getvalue()).decode()


Section = Table | Picture


def publish(title: str, sections: Sequence[Section], folder: Path) -> Path:
    """Print the tables, and write everything to `report.html` in `folder`."""
    for section in sections:
        if isinstance(section, Table):
            print(section.as_text(), end="\n\n", flush=True)
    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True)
    path = folder / "report.html"
    with replacing(path) as file:
        file.write(template.render(title=title, sections=sections).encode())
    print(f"Wrote {path}")
    return path
