"""Make bag-report.png: three screens of a bag's report, as a phone shows them.

    ./run python docs/media/make_bag_report.py

The bag is the simulated run that the tests keep. This needs Chromium.
"""

import io
import shutil
import subprocess
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

HERE = Path(__file__).resolve().parent
BAG = HERE.parents[1] / "tests/bags/stored/bag-0.1.0"
WIDTH, HEIGHT, GAP = 390, 780, 12  # [pixels]
HEADINGS = ("Evaluation of", "Goals in", "over time")  # at the top of each screen


def main() -> None:
    picture = Image.new("RGB", (len(HEADINGS) * (WIDTH + GAP) + GAP, HEIGHT + 2 * GAP), "#d0d7de")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        shutil.copytree(BAG, Path(folder, "demo"))
        subprocess.run(["mip", "evaluate", "demo"], cwd=folder, check=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.goto(Path(folder, "demo-report/report.html").as_uri())
        for index, heading in enumerate(HEADINGS):
            page.get_by_role("heading", name=heading).evaluate("title => title.scrollIntoView()")
            screen = Image.open(io.BytesIO(page.screenshot()))
            picture.paste(screen, (GAP + index * (WIDTH + GAP), GAP))
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(
        HERE / "bag-report.png", optimize=True
    )


if __name__ == "__main__":
    main()
