"""Tables and pictures, for the terminal and as one self-contained page."""

import base64
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import rich.table
from rich.console import Console

from doi_core.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Table:
    """All cells are plain text. The first column names the rows."""

    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""

    def show(self) -> None:
        console = Console(markup=False, emoji=False, highlight=False)
        if not console.is_terminal:
            console.width = 1000
        grid = rich.table.Table(box=None, pad_edge=False)
        for index, name in enumerate(self.header):
            grid.add_column(name, justify="right" if index else "left", overflow="fold")
        for row in self.rows:
            grid.add_row(*row)
        console.print(self.title, style="bold")
        console.print(grid)
        console.print(self.note + "\n" * bool(self.note), soft_wrap=True)


@dataclass(frozen=True)
class Picture:
    title: str
    figure: "Figure"
    note: str = ""

    def as_base64(self) -> str:
        image = io.BytesIO()
        self.figure.savefig(image, format="svg", metadata={"Date": None})
        return base64.b64encode(image.getvalue()).decode()


Section = Table | Picture


def as_html(title: str, sections: Sequence[Section], warnings: Iterable[str] = ()) -> str:
    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True)
    return template.render(title=title, sections=sections, warnings=warnings)


def publish(
    title: str, sections: Sequence[Section], folder: Path, warnings: Sequence[str] = ()
) -> None:
    """Write everything to `report.html` in `folder`, and print the tables."""
    with replacing(path := folder / "report.html") as file:
        file.write(as_html(title, sections, warnings).encode())
    for section in sections:
        if isinstance(section, Table):
            section.show()
    print(*warnings, f"Wrote {path}", sep="\n")


def save_png(figure: "Figure", path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=100)
