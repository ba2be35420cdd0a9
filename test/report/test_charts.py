"""Hand-made charts, as the page and the files for a paper draw them."""

import re
from xml.etree import ElementTree

import pytest

from tracker_eval_ros.report.charts import Axis, Chart, Series, caption, fit_scales
from tracker_eval_ros.report.figures import draw_figure
from tracker_eval_ros.report.styles import GREY
from tracker_eval_ros.report.svg import draw_chart

X, Y = Axis("x"), Axis("y")


def chart(*series, x=X):
    return Chart("key", "Title", "Reading.", x, Y, list(series))


def outlines(drawn, kind):
    paths = ElementTree.fromstring(draw_chart(drawn)).iter("path")
    return [path.get("d") for path in paths if path.get("class") == kind]


def test_a_band_goes_on_along_thin_points_and_a_lone_interval_is_a_whisker():
    limits = ([4, 4, 2, None, 1], [6, 6, 8, None, 9])
    thin = [False, False, True, True, True]
    drawn = chart(Series("a", GREY, range(5), [5] * 5, y_range=limits, thin=thin))
    (band,), (whisker,) = outlines(drawn, "band"), outlines(drawn, "whisker")
    assert (len(re.findall("[ML]", band)), whisker.count("M")) == (6, 1)
    band, whiskers = draw_figure(drawn).axes[0].collections
    assert band.get_paths()[0].get_extents().extents.tolist() == [0, 2, 2, 8]
    assert [each.tolist() for each in whiskers.get_segments() if len(each)] == [[[4, 1], [4, 9]]]


def test_the_caption_says_when_thin_points_are_cut_off():
    def ending_at(y):
        return chart(Series("a", GREY, range(4), [1, 1, 1, y], thin=[False] * 3 + [True]))

    assert caption(ending_at(1.5)) == "Reading."
    assert "cut off" in caption(ending_at(50))


@pytest.mark.parametrize("value", [1.0, 3.2, 47_000])
def test_a_log_axis_around_one_value_can_be_read(value):
    drawn = chart(Series("a", GREY, [value], [1], "points"), x=Axis("x", log=True))
    assert len(fit_scales(drawn)[0].ticks) >= 2


def test_wide_bars_stay_within_the_axis():
    scale, _ = fit_scales(chart(Series("a", GREY, [3, 8, 13], [1, 2, 3], "bars")))
    assert scale.low <= 1 < 15 <= scale.high


def test_points_in_a_heap_all_get_their_names():
    names = [f"tracker {number}" for number in range(9)]
    heap = [Series(name, GREY, [0], [0], "points") for name in names]
    drawn = chart(*heap, x=Axis("x", 0.0, 1.0))
    assert {text.text for text in ElementTree.fromstring(draw_chart(drawn)).iter("text")} > {*names}
    assert len(outlines(drawn, "joint")) == 7
