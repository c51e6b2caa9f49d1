"""Self-contained HTML pages: one template, one look, and plots carried inside the file."""

import base64
import csv
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from sideband.recordings.manifest import guarded

# Told apart by colour-blind readers too.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#882255")

_STYLE: Any = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":"]) * cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser draws text, in any script
    "svg.hashsalt": "sideband",  # the same plot gives the same bytes
    "text.parse_math": False,  # a label with dollar signs stays text
    "axes.formatter.use_mathtext": False,
}


@dataclass
class Plot:
    """Draw on `figure` inside `plot(...)`; afterwards `uri` holds the image."""

    caption: str
    figure: Figure
    uri: str = ""


@dataclass(frozen=True)
class Table:
    """Cells are values: floats show three digits, None a dash. `name` names its CSV file."""

    name: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""

    def csv(self) -> bytes:
        """For a spreadsheet, in which no text may pass for a formula."""
        text = io.StringIO()
        for row in [self.header, *self.rows]:
            csv.writer(text).writerow(guarded(v) if isinstance(v, str) else v for v in row)
        return text.getvalue().encode("utf-8-sig")


@dataclass(frozen=True)
class Section:
    """A heading, then paragraphs, tables and plots."""

    title: str
    paragraphs: Sequence[str] = field(default_factory=list)
    tables: Sequence[Table] = field(default_factory=list)
    plots: Sequence[Plot] = field(default_factory=list)


@contextmanager
def plot(caption: str, width_in: float = 4.6, height_in: float = 3.4) -> Iterator[Plot]:
    """A figure in the house style. Two of the default width fill a row, as does one of 9.4."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        drawn = Plot(caption, Figure((width_in, height_in), layout="constrained"))
        yield drawn
        image = io.BytesIO()
        drawn.figure.savefig(image, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    drawn.uri = "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def cell(value: Any) -> str:
    """A value as a table shows it."""
    if value is None or value != value:
        return "–"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3f}"
    return f"{value:,}" if type(value) is int else str(value)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sideband.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = cell
    environment.globals["version"] = version("sideband")
    return environment


def render(template: str, title: str, **values: Any) -> str:
    """Fill a template of reports/templates, which extends page.html. All text is escaped."""
    return _templates().get_template(template).render(title=title, **values)
