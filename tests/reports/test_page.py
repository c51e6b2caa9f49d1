import base64
from xml.etree import ElementTree

import pytest

from sideband.reports import page


def drawn(label):
    with page.plot("A line") as plot:
        plot.figure.subplots().plot([1, 2], label=label)
        plot.figure.legend()
    return plot


def test_a_plot_keeps_any_label_as_text():
    label = "<b>$x_$ & 轴承"
    image = ElementTree.fromstring(base64.b64decode(drawn(label).uri.partition(",")[2]))
    assert label in image.itertext()


def test_the_same_plot_gives_the_same_bytes():
    assert drawn("a").uri == drawn("a").uri


def test_a_title_is_escaped():
    assert "<title>&lt;script&gt;</title>" in page.render("page.html", "<script>")


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.91666, "0.917"), (12345, "12,345"), (None, "–"), (float("nan"), "–"), ("a", "a")],
)
def test_cells(value, text):
    assert page.cell(value) == text
