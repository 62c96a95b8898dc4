"""The report page, in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from doi_core.report import Findings, Picture, Table, as_html, number, panel, publish

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
WIDE = Table("Wide", ["", *(f"heading{k}" for k in range(8))], [["<i>row</i>", *"abcdefgh"]])


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
def test_a_phone_shows_every_cell_and_legible_plots_without_scrolling_sideways():
    sections = [
        Findings("First", ["A sentence."], terms={"worst": "the dearest case"}),
        WIDE,
        Picture("Panels", [panel()[0], panel()[0]]),
    ]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.set_content(as_html("Title", sections))
        for width, abreast in ((360, False), (1280, True)):
            page.set_viewport_size({"width": width, "height": 740})
            assert page.evaluate("document.documentElement.scrollWidth") == width
            cell = page.get_by_text("h" if abreast else "heading7h", exact=True).bounding_box()
            assert 0 < cell["x"] + cell["width"] <= width
            first, second = (image.bounding_box() for image in page.locator("img").all())
            assert (first["y"] == second["y"]) == abreast
            assert first["width"] >= 330  # so that 10 points of text take 12 pixels
            assert page.inner_text("body").count("<i>row</i>") == 1


def test_the_terminal_gets_the_terms_and_not_what_is_folded(tmp_path, capsys):
    shown = Table("Shown", ["", "cost"], [["a", number(float("nan"), ".1f")]], terms={"x": "why"})
    publish("Title", [shown, Table("Details", [""], [], folded=True)], tmp_path)
    text = capsys.readouterr().out
    assert "x: why" in text and "nan" not in text and "Details" not in text
    assert "Details" in (tmp_path / "report.html").read_text(encoding="utf-8")
