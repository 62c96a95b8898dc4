"""Findings, tables and pictures, for the terminal and as one page that also fits a phone."""

import base64
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from importlib import resources
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import jinja2
import rich.table
from rich.console import Console

from doi_core.files import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PANEL_WIDTH = 3.7  # [inch] which a phone shows at full size
MISSING = "\N{EN DASH}"
_PHONE_CHARACTERS = 44  # that fit across a phone, in a table
_CELL_MARGIN, _LONGEST_FIGURE = 2, 30  # [characters]


@dataclass(frozen=True)
class Section:
    """A part of a report, all in plain text.

    Under it stand its `note` and its `terms`, which say what each word or mark means. On the
    page, a section that is `folded` shows only its title until the reader opens it.
    """

    title: str
    _: KW_ONLY
    terms: Mapping[str, str] = field(default_factory=dict)
    folded: bool = False

    def show(self) -> None:
        """Print what a terminal can show of it."""


@dataclass(frozen=True)
class Findings(Section):
    """The few sentences that a reader should see first."""

    sentences: list[str]
    note: str = ""

    def show(self) -> None:
        _print(self, "\n".join(f"- {sentence}" for sentence in self.sentences), self.note)


@dataclass(frozen=True)
class Table(Section):
    """The first column names the rows. If it is too wide for a phone, each row becomes a card."""

    header: list[str]
    rows: list[list[str]]
    note: str = ""

    @property
    def fits_a_phone(self) -> bool:
        """Whether the columns fit side by side, if only the names of rows and columns wrap."""
        names, *columns = zip(self.header, *self.rows, strict=False)
        parts = [" ".join(names).split(), *([*name.split(), *cells] for name, *cells in columns)]
        widths = [max(map(len, column), default=0) for column in parts]
        return sum(widths) + _CELL_MARGIN * len(widths) <= _PHONE_CHARACTERS

    @property
    def prose(self) -> list[bool]:
        """For each column, whether it holds sentences, which align left and may wrap."""
        columns = zip_longest(self.header, *self.rows, fillvalue="")
        return [any(len(cell) > _LONGEST_FIGURE for cell in cells) for _, *cells in columns]

    def show(self) -> None:
        grid = rich.table.Table(box=None, pad_edge=False)
        for index, (name, prose) in enumerate(zip(self.header, self.prose, strict=True)):
            grid.add_column(
                name, justify="left" if prose or not index else "right", overflow="fold"
            )
        for row in self.rows:
            grid.add_row(*row)
        _print(self, grid, self.note)


@dataclass(frozen=True)
class Picture(Section):
    """One figure, or several from `panel`, which stand side by side as far as the screen allows.

    A figure is never shrunk until its text is too small to read. A wide one scrolls instead.
    """

    figure: "Figure | Sequence[Figure]"
    note: str = ""

    @property
    def figures(self) -> Sequence["Figure"]:
        return self.figure if isinstance(self.figure, Sequence) else [self.figure]


def panel(height: float = 2.6, **settings: Any) -> tuple["Figure", "Axes"]:
    """A figure as wide as a phone and `height` inches tall, and its axes with these `settings`."""
    from matplotlib.figure import Figure

    figure = Figure((PANEL_WIDTH, height), layout="constrained")
    axes = figure.add_subplot(**settings)
    axes.grid(alpha=0.3)
    return figure, axes


def fit_scale(axes: "Axes", side: Literal["x", "y"]) -> None:
    """Once all is drawn, make an axis logarithmic if it spans decades. It keeps several ticks."""
    from matplotlib.ticker import LogLocator, NullLocator

    axis = axes.xaxis if side == "x" else axes.yaxis
    low, high = axis.get_data_interval()
    if 0 < 10 * low < high:
        axes.set(**{f"{side}scale": "log"})
        steps = (1,) if high > 1000 * low else (1, 3)
        axis.set(major_locator=LogLocator(subs=steps), minor_locator=NullLocator())
        axis.set_major_formatter("{x:g}")
    else:
        axes.locator_params(side, nbins=4, min_n_ticks=3)


def number(value: float, spec: str) -> str:
    """`value` in the format `spec`, or a dash where there is no such number."""
    return format(value, spec) if math.isfinite(value) else MISSING


def as_html(title: str, sections: Sequence[Section], warnings: Iterable[str] = ()) -> str:
    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True)
    return template.render(title=title, sections=sections, warnings=warnings, as_url=_as_url)


def publish(
    title: str, sections: Sequence[Section], folder: Path, warnings: Sequence[str] = ()
) -> None:
    """Write everything to `report.html` in `folder`, and print the text that is not folded."""
    with replacing(path := folder / "report.html") as file:
        file.write(as_html(title, sections, warnings).encode())
    for section in sections:
        if not section.folded:
            section.show()
    print(*warnings, f"Wrote {path}", sep="\n")


def save_png(figure: "Figure", path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=100)


def _as_url(figure: "Figure") -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


def _print(section: Section, body: rich.table.Table | str, note: str) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000
    console.print(section.title, style="bold")
    console.print(body)
    for line in [*note.splitlines(), *map(": ".join, section.terms.items()), ""]:
        console.print(line, soft_wrap=True)
