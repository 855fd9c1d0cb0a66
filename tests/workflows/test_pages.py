"""Every kind of page, in Chromium."""

import io
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import radlore as rl
from radlore.report.viewer import patient_page, stack
from support.recipes import OUTCOME, editable

HOSTILE = """</script><img src=x onerror=alert(1)> $\\a$ "q' & \u60a3"""


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a file. No console message, script error, dialog or request for anything else may follow."""
    page, events = browser.new_page(offline=True), []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, events.append)
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url[:200]))

    def opened(path):
        page.goto(path.as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
        return page

    yield opened
    page.close()
    assert [event for event in events if not str(event).startswith("data:")] == []


@pytest.mark.parametrize("run", ["outcome_run", "nodes_run"])
def test_a_report_works_offline_starts_with_its_verdict_and_prints(run, visit, request):
    folder, model = request.getfixturevalue(run)
    page = visit(folder / "report.html")
    assert page.inner_text(".verdict").startswith(model.validation.metrics["verdict"])
    shown = page.locator("figure[id]").evaluate_all("figures => figures.map(figure => figure.id)")
    assert sorted(shown) == sorted(path.stem for path in folder.glob("figures/*.svg"))
    assert all(len(pd.read_csv(folder / f"figures/{name}.csv")) for name in shown)
    assert not {"nan", "nan%", "None", "inf"} & set(page.inner_text("body").replace("None of", "").split())
    assert f"radlore {rl.__version__}, Python" in page.inner_text("body") and "The seed was 0" in page.inner_text(
        "body"
    )
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 658, "height": 900})  # A4 inside its margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 658 and page.pdf().startswith(b"%PDF")


def test_hostile_names_stay_text_in_reports_figures_and_tables(visit, lung, tmp_path):
    rows = editable(lung).replace({"stage": {"I": "=1+1", "II": HOSTILE}, "centre": {"north": "_$x^$\x07"}})
    rows = rows.rename(columns={"stage": "<b>stage"})
    rl.train(replace(OUTCOME, covariates="<b>stage", by="<b>stage", folds=2), rows, tmp_path / "run")
    rl.incidence(rows, tmp_path / "curves", time="days", event="failed", by="<b>stage")
    for folder in (tmp_path / "run", tmp_path / "curves"):
        page = visit(folder / "report.html")
        assert HOSTILE in page.inner_text("#cohort") and page.locator("script, b, img[src=x]").count() == 0
        texts = {text for svg in folder.glob("figures/*.svg") for text in ElementTree.parse(svg).getroot().itertext()}
        assert any("</script>" in text for text in texts) and "<b>stage" in texts
        assert not any(
            b",=1" in path.read_bytes() or b"\n=1" in path.read_bytes() for path in folder.glob("figures/*.csv")
        )


def test_a_patients_page_scrolls_and_switches_its_layers(visit, nodes_run, neck, tmp_path):
    rows = editable(neck)[:3].assign(patient=HOSTILE, lesion=[HOSTILE, "LN2", "LN3"], roi=["1", "2", "9"])
    table = rl.predict(nodes_run[1], rows, tmp_path)
    page = visit(tmp_path / table["page"][0])
    assert page.title() == f"Patient {HOSTILE}" and page.locator("img").count() == 0
    first, second, third = page.locator("section").all()
    assert f"{table['probability'][0]:.3f}" in first.inner_text() and "Not scored" in third.inner_text()

    def pixels(section=first):
        return np.asarray(Image.open(io.BytesIO(section.locator(".frame").screenshot())).convert("RGB"), int)

    start, other, height = pixels(), pixels(second), first.locator("output").inner_text()
    for layer in ("Contour", "PET", "Saliency"):
        first.get_by_label(layer).click()
        assert (pixels() != start).any(axis=2).mean() > 0.002
        first.get_by_label(layer).click()
        assert (pixels() == start).all()
    first.locator(".frame").hover()
    page.mouse.wheel(0, -100)
    page.wait_for_function("text => document.querySelector('output').textContent != text", arg=height)
    assert (pixels() != start).any(axis=2).mean() > 0.3
    first.get_by_label("Slice", exact=True).press("ArrowLeft")
    assert (pixels() == start).all() and (pixels(second) == other).all()


def test_a_page_shows_the_patients_right_on_the_left_and_the_contour_on_the_lesion(visit, tmp_path):
    ct, labels = np.zeros((2, 60, 60, 12))
    labels[26:36, 26:36, 4:8] = 1
    ct += 240 * labels - 160
    ct[6:14, 6:14] = 240  # to the patient's right and front
    grid = rl.Grid.axial(ct.shape, (1, 1, 2))
    slices = stack(rl.Volume.from_array(ct, grid), rl.Mask.from_array(labels, grid), None, None)
    row = {"patient": "p", "lesion": "", "row": 1, "status": "no model"}
    (tmp_path / "p.html").write_text(patient_page([(row, slices)], None), encoding="utf-8")
    picture = Image.open(io.BytesIO(visit(tmp_path / "p.html").locator(".frame").screenshot())).convert("RGB")
    red, green, _ = np.moveaxis(np.asarray(picture.resize((128, 128)), int), 2, 0)
    assert red[23, 23] > 200 > 50 > max(red[23, 105], red[105, 23])
    rows, columns = np.nonzero(green - red > 40)
    assert (rows.mean(), columns.mean()) == pytest.approx(np.argwhere(red[40:90, 40:90] > 128).mean(axis=0) + 40, abs=1)


def test_an_outcome_page_states_the_risks_and_an_earlier_runs_pages_go(visit, outcome_run, lung, tmp_path):
    table = rl.predict(outcome_run[1], editable(lung)[:2], tmp_path)
    assert f"Risk by 730 days\t{table['risk_730'][1]:.0%}" in visit(tmp_path / table["page"][1]).inner_text("table")
    assert "page" not in rl.predict(outcome_run[1], editable(lung)[:1], tmp_path, pages=False)
    assert not list(tmp_path.glob("pages/*"))
