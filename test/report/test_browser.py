"""The page in a real browser."""

import shutil
from importlib.util import find_spec

import pytest

from conftest import skip_outside_ci

pytestmark = pytest.mark.dev_tools
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PICTURE = "() => document.querySelectorAll('.panel canvas')[1].toDataURL()"


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and find_spec("playwright")):
        skip_outside_ci("chromium or Playwright is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser, finished):
    """Fails the test on any console message, error, dialog or request."""
    opened, trouble, address = browser.new_page(), [], (finished.path / "report.html").as_uri()
    for kind in ("console", "pageerror", "dialog"):
        opened.on(kind, lambda event: trouble.append(event))
    opened.on("request", lambda request: request.url == address or trouble.append(request))
    opened.goto(address)
    opened.wait_for_selector(".explorer[data-ready]")
    yield opened
    opened.close()
    assert not trouble


def test_names_stay_text(page, finished):
    labels = set(finished.manifest.trackers)
    assert set(page.locator("#tests .legend button").all_inner_texts()) == labels
    assert set(page.locator(".panel b").all_inner_texts()) == {"Input", *labels}
    assert "<img src=x>" in page.locator("[name=sequence] option").all_inner_texts()
    assert page.locator("img").count() == 0
    assert page.locator("script:not([type])").count() == 1


def test_a_failed_event_opens_plays_and_scrubs(page, finished):
    page.click("[data-key=summary] [data-failures=post_gap_recovery][data-tracker=pedreftrack]")
    page.select_option("[name=sequence]", label="yard")
    outcomes = finished.outcomes("pedreftrack", "yard")
    failed = outcomes[(outcomes["test"] == 1) & (outcomes["cause"] > 0)]
    assert page.inner_text(".found").startswith(f"Failed events: {len(failed)} (")

    stamps, row = finished.sequence("yard").stamps, page.locator(".events button").last
    stamp = int(row.locator("small").last.inner_text().replace(".", ""))
    person = int(row.locator("small").first.inner_text().split()[-1])
    (event,) = failed[(stamps[failed["first_frame"]] == stamp) & (failed["person"] == person)]
    row.click()
    page.wait_for_selector(".play:text('Pause')")
    before, slider = page.evaluate(PICTURE), page.locator(".controls input")
    page.wait_for_function("() => document.querySelector('.controls input').value > 8")
    assert page.evaluate(PICTURE) != before

    slider.fill("0")
    first = int(page.inner_text(".controls output").split()[1])
    slider.fill(str(event["failed_frame"] - first))
    assert page.inner_text(".play") == "Play"
    shown = page.inner_text(".controls output").split()
    assert int(shown[-1].replace(".", "")) == stamps[event["failed_frame"]]
    assert "pedreftrack" in page.locator(".panel.failed b").all_inner_texts()


def test_a_clip_holds_the_tracks_that_were_scored(page, finished):
    """In the worst gap, the person's track is the one that the event names."""
    person, frames, ids = page.evaluate(
        """async () => {
          const data = JSON.parse(document.querySelector(".explorer script").textContent);
          const events = await unpack(data.events);
          const layer = 2 + data.trackers.findIndex(({ name }) => name === "pedreftrack");
          const event = Object.keys(data.clips).find((i) => !events.test[i] && !events.sequence[i]);
          const clip = await unpack(data.clips[event]);
          const theirs = (row) => clip.layer[row] === layer && clip.flags[row] & MATCHED;
          const rows = [...clip.id.keys()].filter(theirs);
          return [
            [Number(events.person[event]), events.first_frame[event]],
            rows.map((i) => clip.frame[clip.step[i]]),
            rows.map((i) => Number(clip.id[i])),
          ];
        }"""
    )
    gaps = finished.outcomes("pedreftrack", "hall")
    gap = next(g for g in gaps if [g["person"], g["first_frame"]] == person and g["test"] == 0)
    held = {frame for frame, id_ in zip(frames, ids, strict=True) if id_ == gap["track"]}
    assert gap["frames"] >= 0
    assert held >= set(range(person[1], person[1] + gap["frames"] + 1))
    assert gap["failed_frame"] not in held


def test_a_column_sorts_both_ways(page):
    def values():
        cells = page.locator("[data-key=summary] tbody td:nth-child(7)").all()
        return [float(cell.get_attribute("data-value")) for cell in cells]

    page.click("[data-key=summary] thead th:nth-child(7)")
    ascending = values()
    assert ascending == sorted(set(ascending))
    page.click("[data-key=summary] thead th:nth-child(7)")
    assert values() == ascending[::-1]


def test_the_legend_hides_a_tracker_and_charts_read_out(page):
    page.click("#tests .legend [data-name=pedreftrack]")
    assert page.locator("g[data-name=pedreftrack]:visible").count() == 0
    page.locator("#tests rect[data-tip]").first.hover()
    page.locator("#tests rect[data-tip]").nth(1).hover()
    assert "<script>: " in page.inner_text("#tip")


@pytest.mark.parametrize("width", [360, 1366])
def test_nothing_runs_off_the_side(page, width):
    page.set_viewport_size({"width": width, "height": 768})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
