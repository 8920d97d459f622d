import json
import os
import shutil
import subprocess
from html import escape
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from sim.cli import reproduce
from sim.report.front import Chapter, FrontPage, load_front_page, write_front_page
from sim.study.loading import catalog
from tests.support import ROOT, present, simulated

BROWSER = shutil.which("chromium")
OWN_REPORT = """
    from sim.report import OURS, Report, Source, at_most, said

    report = Report("Shrinking <b>", "Does it help?", axes=("n",), design="Normal data.", source=OURS)

    def mse(run):
        return run.cells[0].mean("mean", "mse")

    report.claim("An aim")(lambda run: at_most("the MSE", mse(run), 0))
    report.claim("A theorem", "Theorem 7")(lambda run: at_most("the MSE", mse(run), 1))
    report.claim("A guess", Source("their figure", "reading"))(lambda run: at_most("the MSE", mse(run), 0))
    report.finding(lambda run: f"The MSE is {said(mse(run))}.")
    report.finding(lambda run: run.where(n=999))
"""
# It measures each framed page once everything has loaded, with every fold open.
MEASURE = """
<script>
onload = () => {
  const found = [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
    page.querySelectorAll("details").forEach(fold => { fold.open = true; });
    return {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      pictures: [...page.images].map(image => image.naturalWidth && image.clientWidth),
      dead_links: [...page.links].map(link => link.hash.slice(1)).filter(id => !page.getElementById(id)),
    };
  });
  document.body.textContent = JSON.stringify(found);
};
</script>
"""


def page_at(path):
    return BeautifulSoup(Path(path).read_text("utf-8"), "html.parser")


@pytest.fixture
def two_studies(monkeypatch):
    """`sim reproduce` knows only two quick studies, and takes one of them to be slow."""
    everything = catalog.configs
    monkeypatch.setattr(
        catalog, "configs", lambda folder: {name: everything(folder)[name] for name in ("bandit_online", "policy_dro")}
    )
    monkeypatch.setattr(reproduce, "_SLOW", ("bandit_online",))


def test_a_study_without_a_report_gets_a_page_with_its_aim_design_and_command(mine):
    mine.write_text("# Does shrinking help?\n" + mine.read_text())
    present(simulated("mine.yaml"), Path())
    page = page_at("results/mine/report.html")
    for words in ("Does shrinking help?", "400 replications of each of 2 settings", "10 and 20", "sim run mine.yaml"):
        assert words in page.get_text()
    assert (len(page.select("img")), len(page.select("table"))) == (1, 1)


@pytest.mark.parametrize(
    ("words", "notice"),
    [
        (["mine.yaml", "seed=3"], None),
        (["mine.yaml", "seed=3", "problem.mean=2"], "changes the design of mine, with problem.mean=2."),
        (["other.yaml"], "extends mine"),
    ],
)
def test_a_page_says_when_its_words_were_written_for_another_design(words, notice, mine, write):
    write("mine_report.py", OWN_REPORT)
    write("other.yaml", "defaults: [mine]\nproblem: {mean: 1}")
    present(simulated(*words), Path())
    notices = page_at(*Path("results").glob("*/report.html")).select(".notice")
    assert [notice in each.get_text() for each in notices] == ([True] if notice else [])


def test_claims_without_a_source_keep_three_columns(mine, write):
    write("mine_report.py", "from sim.report import *\nreport = Report('Mine', axes=('n',))\n")
    with Path("mine_report.py").open("a") as file:
        file.write("report.claim('Small')(lambda run: at_most('x', 0, 1))")
    present(simulated(mine), Path())
    assert list(pd.read_csv("results/mine/claims.csv")) == ["claim", "verdict", "evidence"]


def test_only_published_claims_count_against_their_authors(mine, write):
    write("mine_report.py", OWN_REPORT)
    section = present(simulated(mine), Path())
    assert not section.errors
    assert pd.read_csv("results/mine/claims.csv")["source"].tolist() == ["this project", "Theorem 7", "their figure"]
    front = FrontPage("Title", "Lead.", [Chapter("Paper", ["mine"], summary=["mine"], figure=("mine", "overview"))])
    write_front_page(front, Path("front.html"), {"mine": section}, not_run={}, quick=False)
    page = page_at("front.html")
    tally, finding = (item.get_text() for item in page.select(".summary li"))
    assert tally == "Of the published claims that we test, 1 holds."
    assert finding.startswith("The MSE is 0.")
    assert len(page.select(".summary img")) == 1
    assert [item["class"] for item in page.select(".claims li")] == [["published"], ["reading"], ["own"]]
    assert page.select_one("#mine h3").get_text() == "Shrinking <b>"


def test_the_front_page_places_every_packaged_study():
    front = load_front_page(catalog.EXPERIMENTS / "front_page.py")
    placed = [name for chapter in front.chapters for name in chapter.studies]
    assert set(catalog.configs(catalog.EXPERIMENTS)) <= set(placed)
    assert front.in_order(["new", *reversed(placed)]) == [*placed, "new"]


def test_a_slow_study_is_on_the_page_only_while_its_stored_results_are_current(two_studies, cli):
    def slow_section(*words):
        assert cli("reproduce", "--quick", "jobs=1", *words)[0] == 0
        page = max(Path("quick/results").glob("report*.html"), key=lambda path: path.stat().st_mtime_ns)
        return page_at(page).select_one("#bandit_online")

    assert "sim reproduce --all --quick" in slow_section().get_text()
    cli("run", "bandit_online", "--quick", "jobs=1")
    assert slow_section().select(".claims")
    assert not slow_section("seed=1").select(".claims")


def test_the_front_page_is_written_again_only_if_it_would_differ(two_studies, cli):
    page = Path("quick/results/report.html")

    def time_written():
        assert cli("reproduce", "--quick", "jobs=1")[0] == 0
        return page.stat().st_mtime_ns

    assert time_written() == time_written()
    whole = page.read_bytes()
    page.write_bytes(whole[:1000])
    time_written()
    assert page.read_bytes() == whole


@pytest.mark.skipif(not BROWSER, reason="needs chromium")
def test_pages_fit_a_phone_and_a_desktop_in_a_real_browser(two_studies, mine, write, cli, tmp_path):
    write("mine_report.py", OWN_REPORT)
    present(simulated(mine), Path())
    assert cli("reproduce", "--quick", "jobs=1")[0] == 0
    pages = [Path("results/mine/report.html"), Path("quick/results/report.html"), ROOT / "results" / "report.html"]
    frames = [
        f'<iframe width="{width}" srcdoc="{escape(page.read_text("utf-8"))}"></iframe>'
        for page in pages
        for width in (360, 1280)
    ]
    harness = write("harness.html", f'<!doctype html><meta charset="utf-8">{MEASURE}{"".join(frames)}')
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"]
    flags += ["--disable-background-networking", "--disable-component-update", f"--user-data-dir={tmp_path}/profile"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # without which it refuses to run as root
    done = subprocess.run([BROWSER, *flags, harness.as_uri()], capture_output=True, text=True, check=True, timeout=120)
    found = json.loads(BeautifulSoup(done.stdout, "html.parser").body.get_text())
    assert len(found) == len(frames)
    for measured in found:
        assert measured["overflow"] == 0
        assert min(measured["pictures"]) > 300
        assert measured["dead_links"] == []
