"""report.html, as text and in a browser."""

import json
import shutil
import subprocess
import sys

import pytest

from spio.cli import dispatch
from spio.output.report import summary_html, write_report
from spio.output.run_folder import Run

CLASSES = {"progress", "importance", "roc", "calibration", "confusion"}
NUMBERS = {"progress", "importance", "fit", "residuals", "errors"}
EFFECTS = [f"effect-{at}" for at in range(4)]
MARKS = "circle, rect"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    if (program := next(filter(None, found), None)) is None:
        pytest.skip("Chromium is not on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a run's full report. Afterwards there must have been no error and no other request."""
    context, faults, requests, pages = browser.new_context(offline=True), [], [], []

    def open_report(run, width):
        folder = shutil.copytree(run.folder, tmp_path / "run")
        assert dispatch(["report", f"run={folder}"]) == 0
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("pageerror", faults.append)
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("request", lambda request: requests.append(request.url))
        pages.append(shutil.move(folder / "report.html", tmp_path / "alone.html").as_uri())
        page.goto(pages[-1])
        return page

    yield open_report
    context.close()
    assert faults == []
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == pages


def assert_drawn(page, names):
    assert {plot.get_attribute("id") for plot in page.locator(".plot").all()} == {
        f"plot-{name}" for name in names
    }
    for name in names:
        frame = page.locator(f"#plot-{name}").bounding_box()
        mark = page.locator(f"#plot-{name} :is({MARKS})").first.bounding_box()
        assert 0 < mark["x"] - frame["x"] < frame["width"]
        assert 0 < mark["y"] - frame["y"] < frame["height"]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.slow
def test_markup_stays_text_in_a_browser(visit, marked_run, markup):
    page = visit(marked_run, 1200)
    assert_drawn(page, {*CLASSES, "thresholds", *EFFECTS[:2]})
    assert page.evaluate("window.hacked") is None
    assert page.locator(".planted, img, u, i, a[href=x]").count() == 0
    assert page.locator("script").count() == 1
    assert page.locator("h1").inner_text() == f"Predicting state {markup}"
    assert "<u>fine</u>" in page.locator("#plot-confusion").text_content()
    assert "<b>weight</b> %{x} {{ 7*7 }}" in page.locator("#plot-importance").text_content()
    page.locator(".node.chosen", has_text="digit sum").click()
    plan = page.locator("details.item[open]:target")
    assert markup in plan.locator("summary").inner_text()
    assert f"# {markup}" in plan.locator("pre").last.inner_text()
    text = page.locator("body").inner_text()
    for shown in ("2,468", "attempt 1", "reward 0.", "written by the LLM"):
        assert shown in text


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "plots"), [("multiclass", CLASSES), ("regression", NUMBERS)])
def test_the_plots_are_drawn_on_a_phone(visit, fitted_run, kind, plots):
    assert_drawn(visit(fitted_run(kind), 375), {*plots, *EFFECTS})


def test_fit_leaves_a_report_that_opens_with_the_scores(fitted_run):
    run = fitted_run("binary")
    text = (run.folder / "report.html").read_text("utf-8")
    top = text[text.index("<body>") : text.index('id="tree"')]
    assert f"<b>{run.summary['score']:.4f}</b>" in top and "<b>0.5000</b>" in top
    assert "leans optimistic" in top
    assert text.count('class="node chosen"') == 4 and len(text) < 500_000


def test_with_no_time_it_says_what_is_missing_and_drops_stale_figures(fitted_run, tmp_path):
    run = Run.open(shutil.copytree(fitted_run("binary").folder, tmp_path / "run"))
    stale = {"where": "old rows", "columns": [{"column": "a", "importance": 1, "spread": 0}]}
    (run.folder / "importance.json").write_text(json.dumps(stale))
    assert "on old rows" in write_report(run).read_text("utf-8")
    text = write_report(run, check=(run.model, None), seconds=0.0).read_text("utf-8")
    assert "there was not enough time" in text and "plot-roc" in text
    assert not (run.folder / "importance.json").exists()


def test_writing_it_imports_no_slow_library(fitted_run, tmp_path, spio_environment):
    folder = shutil.copytree(fitted_run("binary").folder, tmp_path / "run")
    program = (
        "import sys, spio.output.report as r, spio.output.run_folder as f;"
        "r.write_report(f.Run.open(sys.argv[1]));"
        "assert not {'sklearn', 'scipy', 'matplotlib', 'lightgbm'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, folder], env=spio_environment(), check=True)


@pytest.mark.slow
def test_the_notebook_summary_is_escaped(marked_run):
    html = summary_html(marked_run.summary)
    assert "&lt;img" in html and "<img" not in html and "<script" not in html
