"""A column of dates gives the same dates however it is spelled, or a message that says why not."""

import datetime
import random
import re
import warnings

import pandas as pd
import pytest
from babel.dates import format_date

import ppl_topics as pt
from ppl_topics.cli.options import FileOptions
from ppl_topics.corpus.design import Design
from ppl_topics.corpus.sources import code_of_corpus
from ppl_topics.errors import InputError, InputWarning
from ppl_topics.results.training import reread

pytestmark = [
    pytest.mark.usefixtures("inputs"),
    pytest.mark.filterwarnings("error::ppl_topics.errors.InputWarning"),
]

INDIA = datetime.timezone(datetime.timedelta(hours=5, minutes=30))
OF_DAYS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d%m%Y", "%m%d%Y", "%y%m%d", "%d%m%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y"),
    *("%y-%m-%d", "%y/%m/%d", "%d-%b-%y", "%d-%b-%Y", "%d%b%Y", "%B %d, %Y", "%A, %d %B %Y"),
    *("%Y年%m月%d日", "%Y %b %d"),
]
OF_MONTHS = ["%Y-%m", "%Y%m", "%m.%Y", "%m/%Y", "%Y.%m", "%B %Y", "%b-%y", "%Y年%m月"]
OF_TIMES = [
    *("%Y-%m-%dT%H:%M:%S%z", "%a %b %d %H:%M:%S %z %Y", "%a, %d %b %Y %H:%M:%S %z"),
    *("%Y/%m/%d %I:%M:%S %p GMT+5:30", "%m/%d/%Y %I:%M:%S %p UTC+05:30"),
    "%a %b %d %Y %H:%M:%S GMT%z (India Standard Time)",
]
LOCALES = ["de", "fr", "es", "pt", "it", "nl", "pl", "ru", "tr", "fi", "ca", "ko", "ja", "vi"]


@pytest.fixture
def read(write):
    def read(cells, name="date", **options):
        rows = "".join(f"word{row}\t{cell}\n" for row, cell in enumerate(cells))
        return pt.read_corpus(write("a.tsv", f"text\t{name}\n{rows}"), **options).metadata[name]

    return read


def spellings(rng):
    """Yield some dates, their cells, and the format that says how those are written."""
    first, span = rng.randrange(1900, 2015), rng.choice([1, 10, 90])
    days = [
        datetime.datetime(first + rng.randrange(span), rng.randint(1, 12), rng.randint(1, last))
        for last in [rng.choice([12, 28])] * rng.choice([2, 15])
    ]
    months = [day.replace(day=1) for day in days]
    times = [
        day.replace(tzinfo=INDIA) + datetime.timedelta(0, rng.randrange(86400)) for day in days
    ]
    for dates, formats in (days, OF_DAYS), (months, OF_MONTHS), (times, OF_TIMES):
        for format in formats:
            yield dates, [date.strftime(format) for date in dates], format
    for locale in LOCALES:
        width = rng.choice(["long", "full"])
        yield days, [format_date(day, width, locale) for day in days], "%d %B %Y"
    origin = datetime.datetime(1899, 12, 30)
    yield days, [str((day - origin).days) for day in days], "spreadsheet"


@pytest.mark.parametrize("seed", range(6))
def test_every_spelling_gives_the_same_dates_or_names_the_option_that_does(read, seed):
    num_read = 0
    for dates, cells, format in spellings(random.Random(seed)):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = read(cells).tolist()
        said = " ".join(str(warning.message) for warning in caught)
        if found != dates:
            assert re.search("'date'.*(date_format=|century.*first_year=)", said), (cells, found)
            first_year = min(dates).year
            assert read(cells, date_format=format, first_year=first_year).tolist() == dates
        num_read += found == dates
    assert num_read >= 30


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["05jan2021", "13feb2021"], ["2021-01-05", "2021-02-13"]),
        (["2021年3月5日", "２０２１年１２月１日"], ["2021-03-05", "2021-12-01"]),
        (["03.2021", "11.2021"], ["2021-03-01", "2021-11-01"]),
        (["20210305", "20211201.0"], ["2021-03-05", "2021-12-01"]),
        (
            ["March 3rd, 2021", "1 Sept. 2021", "2021-12-31"],
            ["2021-03-03", "2021-09-01", "2021-12-31"],
        ),
        (["15. Januar 2019 um 14:30 Uhr"], ["2019-01-15 14:30"]),
        (
            ["2024-03-14 12:10 AM EST", "2024-03-14 12:10 pm PDT"],
            ["2024-03-14 05:10Z", "2024-03-14 19:10Z"],
        ),
        (["2024-03-14 9:15 GMT-3"], ["2024-03-14 12:15Z"]),
        (
            ["2021. 3. 5. 오후 3:04:05", "2021/3/5 上午12:04"],
            ["2021-03-05 15:04:05", "2021-03-05 00:04"],
        ),
        (["15MAR2021:10:30:00", "15.3.2021 10.30"], ["2021-03-15 10:30"] * 2),
        (["1500000000"], ["2017-07-14 02:40Z"]),
        (["1577836800000", "315532800000"], ["2020-01-01 00:00Z", "1980-01-01 00:00Z"]),
        (["01.02.2024", "03.04.2024"], ["2024-02-01", "2024-04-03"]),
        (
            ["March 5, 2021 3pm", "15:00 Mar 5 2021"],
            ["2021-03-05 15:00"] * 2,
        ),
        (
            ["2021年3月5日 10时15分30秒", "2021-03-05 10h15"],
            ["2021-03-05 10:15:30", "2021-03-05 10:15"],
        ),
        (["5 Mar 2021 10:00 EST-0500", "5 Mar 2021 10:00 UTC\u22125"], ["2021-03-05 15:00Z"] * 2),
    ],
)
def test_these_need_no_option(read, cells, expected):
    assert read(cells).tolist() == list(map(pd.Timestamp, expected))


@pytest.mark.parametrize(
    ("cells", "name", "doubt", "format", "first"),
    [
        (["45306", "45342"], "date", "spreadsheet's number", "spreadsheet", "2024-01-15"),
        (["31.01.24", "31.03.24"], "date", "2024-01-31 or 1931-01-24", "%d.%m.%y", "2024-01-31"),
        (["201210", "201301"], "wave", "a number or a date", "wave=%Y%m", "2012-10-01"),
        (["Jan-21", "Feb-21"], "date", "no whole date", "%b-%y", "2021-01-01"),
        (["3 listopada 2021"], "x", "2021-10-03 or 2021-11-03", None, None),
        (["2021-01-05 10:00 CST"], "x", "one time zone", "%Y-%m-%d %H:%M CST", "2021-01-05 10:00"),
        (["2021-01-05", "2021-02-30", "2021-03-01"], "x", "'2021-02-30' is no", None, None),
        (["2021-01-05", "unknown", "2021-03-01"], "x", "'unknown' is no", None, None),
        (["20210115093000"], "date", "no usual form", "%Y%m%d%H%M%S", "2021-01-15 09:30"),
        (["2021-01-15 9_30"], "x", "no usual form", "%Y-%m-%d %H_%M", "2021-01-15 09:30"),
        (["2021011509"], "date", "no usual form", "%Y%m%d%H", "2021-01-15 09:00"),
        (["1.2.10", "15.10.12"], "x", "number or a date.*%d.%m.%y", "x=%d.%m.%y", "2010-02-01"),
        (["10.2020", "3.2019"], "x", "number or a date.*=%m.%Y'", "x=%m.%Y", "2020-10-01"),
        (["45306.5"], "Timestamp", "spreadsheet's number", "spreadsheet", "2024-01-15 12:00"),
        (["令和3年3月5日"], "x", "no usual form", None, None),
        (["2021-01-05 10:00Z", "2021-01-05 11:00"], "x", "11:00' has no time zone", None, None),
        (["5 Jan 2021 10:00 GMT", "5 Jan 2021 11:00"], "x", "11:00' has no time zone", None, None),
        (["13/01/2021", "01/13/2021"], "x", "no one order", None, None),
    ],
)
def test_a_doubt_is_named_and_a_format_settles_it(read, cells, name, doubt, format, first):
    with pytest.warns(InputWarning, match=f"'{name}'.*{doubt}"):
        read(cells, name)
    if format:
        assert read(cells, name, date_format=format, first_year=1950)[0] == pd.Timestamp(first)


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2.3", "1.10.2"],
        ["2019-20", "2020-21"],
        ["2011-12", "2012-13"],
        ["12/2019", "14/2020"],
        ["1 of 2020", "2 of 2020"],
        [0.1923, 0.2011],
        ["Report 2019", "Room 12"],
        ["10:30", "11:45"],
        ["May", "June"],
        [2019, 2020],
        [123456, 654321],
        [2021.25, 2021.75],
    ],
)
def test_other_columns_are_left_alone(read, cells):
    assert read(cells, "x").tolist() == cells


@pytest.mark.parametrize("name", ["response_time", "time_ms", "month_income", "views_per_day"])
@pytest.mark.parametrize("cells", [[101010, 120131], [120000, 340000], [1200000000, 1500000000]])
def test_amounts_are_no_dates_though_their_name_has_a_word_of_time(read, name, cells):
    assert read(cells, name).tolist() == cells


def test_a_format_can_say_that_numbers_are_no_dates(read):
    assert read(["201210"], "month", date_format={"Month": "none"}).tolist() == [201210]
    assert read(["1500000000"], "created_by").tolist() == [1500000000]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"date_format": "dd/mm/yyyy"}, "must have a year"),
        ({"date_format": "%Y-%Q"}, "cannot be"),
        ({"date_format": "%d/%m/%Y"}, "fits no column"),
        ({"date_format": "x=%d/%m/%Y"}, "'x': 'soon' does not fit"),
        ({"date_format": "y=%d/%m/%Y"}, "no column 'y'"),
        ({"first_year": 1950}, "applies to dates"),
    ],
)
def test_an_unusable_option_is_refused(read, options, cause):
    with pytest.raises(InputError, match=cause):
        read(["soon"], "x", **options)


def test_two_digit_years_are_not_in_the_future(read):
    with pytest.warns(InputWarning, match="century.*1955-01-20.*1955 to 1993"):
        assert pt.read_corpus("two-digit-years.csv").metadata["date"].is_monotonic_increasing
    with pytest.warns(InputWarning, match="looks like dates.*century"):
        assert read(["20-Jan-55", "20-Jan-20"]).tolist() == ["20-Jan-55", "20-Jan-20"]
    with pytest.warns(InputWarning, match="holds dates.*1970 to 2024"):
        read(["1/31/70", "1/31/90", "1/31/10", "1/31/24"])
    assert read(["20-Jan-55", "20-Jan-20"], first_year=1900).dt.year.tolist() == [1955, 1920]


@pytest.mark.parametrize("opened", [str, pd.read_csv])
@pytest.mark.parametrize(
    ("file", "column", "last"),
    [
        ("month-names.csv", "date", "2021-05-19"),
        ("packed-dates.csv", "month", "2013-03-01"),
        ("forms-header.csv", "Timestamp", "2024-03-24 09:15:02"),
        ("forms-gmt.csv", "Timestamp", "2024-03-16 18:40Z"),
    ],
)
def test_exports_have_their_dates(opened, file, column, last):
    assert pt.read_corpus(opened(file)).metadata[column].iloc[-1] == pd.Timestamp(last)


def test_a_formula_makes_no_categories_of_dates_that_stayed_text():
    frame = pd.DataFrame({"day": ["01/02/2024", "03/04/2024"] * 2})
    with pytest.raises(InputError, match=r"'day' holds dates as text.*date_format="):
        Design.learn("day", frame, 4, standardise=False)
    assert len(Design.learn("C(day)", frame, 4, standardise=False).names) == 2


def test_a_saved_model_reads_dates_as_it_was_told(write, tmp_path):
    rows = "".join(f"cat dog{day},0{day}/02/55\n" for day in range(1, 5))
    path, new = write("a.csv", f"text,day\n{rows}"), write("b.csv", "text,day\ncat,03/02/55\n")
    corpus = pt.read_corpus(path, date_format=["%d/%m/%y"], first_year=1850)
    again = eval(
        code_of_corpus(corpus).text.replace("a.csv", str(path)), {"read_corpus": pt.read_corpus}
    )
    assert again.metadata["day"].tolist() == list(pd.date_range("1855-02-01", periods=4))

    pt.fit(pt.DMR(2, "day"), corpus, max_steps=1, start="random").save(tmp_path / "model.npz")
    fit = pt.load(tmp_path / "model.npz")
    assert reread(fit).metadata.equals(corpus.metadata)
    assert FileOptions().read_for(fit, new).metadata["day"][0] == pd.Timestamp("1855-02-03")
    with pytest.raises(InputError, match="'day' must be read as it was in training"):
        fit.transform(corpus.with_metadata({"day": [18550201] * 4}))


def test_a_column_that_training_took_for_numbers_stays_numbers_in_new_documents(write):
    rows = "".join(f"cat dog{month},20120{month}\n" for month in range(1, 5))
    corpus = pt.read_corpus(write("a.csv", f"text,month\n{rows}"))
    corpus = corpus.with_metadata({"month": range(201201, 201205)})
    fit = pt.fit(pt.DMR(2, "month"), corpus, max_steps=1, start="random")
    new = FileOptions().read_for(fit, write("b.csv", "text,month\ncat,201203\n"))
    assert new.metadata["month"].tolist() == [201203]
