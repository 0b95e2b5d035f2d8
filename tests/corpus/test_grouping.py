import datetime

import numpy as np
import pandas as pd
import pytest

import ppl_topics as pt
from ppl_topics.corpus.grouping import Grouping


def periods(values, count):
    frame = pd.DataFrame({"time": values})
    return Grouping.of_times("time", frame, count), frame


def test_whole_years_are_shared_evenly_and_a_gap_keeps_its_period():
    found, frame = periods([*range(1990, 1996), *range(1999, 2002)], 4)
    assert found.labels == ["1990–1992", "1993–1995", "1996–1998", "1999–2001"]
    assert found.codes(frame).tolist() == [0, 0, 0, 1, 1, 1, 3, 3, 3]
    assert [found.code_of(x) for x in (1997, "1997", "1996–1998", 1995.5)] == [2, 2, 2, 1]
    assert periods(pd.Categorical(frame["time"].astype(str)), 4)[0] == found  # as labels are
    assert Grouping.from_json(found.to_json()) == found


@pytest.mark.parametrize("seed", range(5))
def test_each_time_lies_in_the_period_that_its_label_names(seed):
    rng = np.random.default_rng(seed)
    found, frame = periods(rng.integers(-40, 60, 30), int(rng.integers(2, 40)))
    for time, code in zip(frame["time"], found.codes(frame), strict=True):
        ends = [int(end) for end in found.labels[code].replace("–", " to ").split(" to ")]
        assert ends[0] <= time <= ends[-1]


def test_few_times_get_a_period_each_and_a_new_one_the_nearest():
    found, frame = periods([2020, 1990, 1991, 1990], 10)
    assert (found.labels, found.codes(frame).tolist()) == (["1990", "1991", "2020"], [2, 0, 1, 0])
    assert [found.code_of(2000), found.code_of(2010)] == [1, 2]


DAYS = pd.date_range("2020-01-01", "2020-01-31")


@pytest.mark.parametrize(
    "dates",
    [DAYS, DAYS.tz_localize("UTC"), DAYS.date, DAYS.to_period("D"), pd.Categorical(DAYS)],
    ids=["plain", "zoned", "objects", "periods", "categories"],
)
def test_dates_of_any_type_give_the_same_periods(dates):
    found, frame = periods(dates, 3)
    assert found.labels[1] == "2020-01-12 to 2020-01-21"
    assert np.bincount(found.codes(frame)).tolist() == [11, 10, 10]
    for day in "2020-01-15", datetime.date(2020, 1, 15), np.datetime64("2020-01-15"):
        assert found.code_of(day) == 1
    assert (found.code_of(2020), found.code_of("2020-01-31 18:00")) == (0, 2)
    assert found.places()[0] == np.datetime64("2020-01-06")


def test_a_time_outside_gets_the_nearest_period_and_a_warning_that_names_them():
    found = periods(range(1990, 2000), 2)[0]
    with pytest.warns(pt.InputWarning, match=r"2 of the documents lie outside.*1990–1994"):
        assert found.codes(pd.DataFrame({"time": [1900, 1999, 2050]})).tolist() == [0, 1, 1]
    with pytest.warns(pt.InputWarning, match="2050 lies outside"):
        assert found.code_of(2050) == 1


def test_a_group_is_known_by_its_name_however_it_is_typed():
    found = Grouping.of_categories("arm", pd.DataFrame({"arm": [1, 0, 1]}))
    assert found.codes(pd.DataFrame({"arm": [0.0, 1.0]})).tolist() == [0, 1]
    assert found.code_of("1") == found.code_of("1.0") == 1
    with pytest.raises(pt.InputError, match=r"did not see the group '2' of 'arm'.*'0', '1'"):
        found.codes(pd.DataFrame({"arm": [0, 2]}))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([3, 3], "same for every document"),
        (["spring", "autumn"], "a number or a date.*'spring'"),
        (["1990", "1991"], "numbers as text"),
        (range(600), "600 groups or periods"),
    ],
)
def test_a_column_that_gives_no_periods_is_refused(values, cause):
    with pytest.raises(pt.InputError, match=cause):
        periods(values, 1000)
