"""Make robustness.png, comparison-report.png and swing-up.png. Needs Chromium.

./run python docs/media/make_evaluation_pictures.py
"""

import io
import shutil
import subprocess
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import sync_playwright

from doi_core import Policy, load_plant
from doi_core.lqr import lqr_for
from doi_train.evaluation.animation import sketch_points
from doi_train.evaluation.runs import run_cases
from doi_train.robustness.report import report_robustness
from doi_train.swing_up.scoring import nominal_cases

HERE = Path(__file__).resolve().parent
WIDTH, HEIGHT, GAP = 390, 700, 12  # [pixels]
HEADINGS = "Controllers for", "Side by side", "parameters that matter"  # at the top of each screen
MOMENTS, SPAN = 7, 0.4  # of the swing-up, and the seconds that each shows


def save(picture, name):
    picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(
        HERE / name, optimize=True
    )


def robustness(folder):
    plant = load_plant("mip-thesis")
    report_robustness(plant, Policy.load("mip-thesis"), folder, {"LQR": lqr_for(plant)})
    save(Image.open(folder / "robustness.png"), "robustness.png")


def comparison(folder):
    command = ["doi", "compare", "mip", "--methods", "lqr", "--policy", "mip", "--out", folder]
    subprocess.run(command, check=True)
    picture = Image.new("RGB", (len(HEADINGS) * (WIDTH + GAP) + GAP, HEIGHT + 2 * GAP), "#d0d7de")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.goto((folder / "report.html").as_uri())
        for index, heading in enumerate(HEADINGS):
            page.get_by_role("heading", name=heading).evaluate("title => title.scrollIntoView()")
            picture.paste(
                Image.open(io.BytesIO(page.screenshot())), (GAP + index * (WIDTH + GAP), GAP)
            )
    save(picture, "comparison-report.png")


def swing_up():
    plant = load_plant("double-pendulum")
    case, steps = nominal_cases(plant, 1), round(SPAN / plant.dt)
    states = run_cases(plant, Policy.load("double-pendulum"), case, keep=1).states[0]
    points = sketch_points(plant, states, case.parameters[0])
    figure = Figure((11, 1.9), layout="constrained")
    for moment, axes in enumerate(figure.subplots(1, MOMENTS)):
        last = (moment + 1) * steps
        for step in range(last - steps, last + 1, 4):
            axes.plot(*points[step].T, "C0o-", markersize=3, alpha=1 if step == last else 0.15)
        axes.axhline(0, color="0.7", linewidth=1, zorder=0)
        axes.set(
            title=f"{last * plant.dt:.1f} s", aspect="equal", xlim=(-1.7, 1.7), ylim=(-1.3, 1.3)
        )
        axes.axis("off")
    figure.savefig(HERE / "swing-up.png", dpi=90)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        robustness(Path(scratch))
        comparison(Path(scratch))
    swing_up()
