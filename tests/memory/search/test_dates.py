from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.indexing.dates import named_period

WEDNESDAY = date(2025, 3, 12)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on 2024-02-29T10:00", "2024-02-29", "2024-02-29"),
        ("2024年2月9日に", "2024-02-09", "2024-02-09"),
        ("on 09.02.2024", "2024-02-09", "2024-02-09"),
        ("14/02/2024", "2024-02-14", "2024-02-14"),
        ("the 3rd of June, 2023", "2023-06-03", "2023-06-03"),
        ("Oct. 13, 2023", "2023-10-13", "2023-10-13"),
        ("in FEBRUARY 2024", "2024-02-01", "2024-02-29"),
        ("for 2024-11", "2024-11-01", "2024-11-30"),
        ("Q4 2024", "2024-10-01", "2024-12-31"),
        ("summer of 2021", "2021-06-01", "2021-08-31"),
        ("in May", "2024-05-01", "2024-05-31"),
        ("on March 3", "2025-03-03", "2025-03-03"),
        ("in 2022", "2022-01-01", "2022-12-31"),
        ("yesterday", "2025-03-11", "2025-03-11"),
        ("the day before yesterday", "2025-03-10", "2025-03-10"),
        ("three days ago", "2025-03-09", "2025-03-09"),
        ("a couple of weeks ago", "2025-02-24", "2025-03-02"),
        ("last week", "2025-03-03", "2025-03-09"),
        ("last weekend", "2025-03-08", "2025-03-09"),
        ("last month", "2025-02-01", "2025-02-28"),
        ("last quarter", "2024-10-01", "2024-12-31"),
        ("last Wednesday", "2025-03-05", "2025-03-05"),
        ("next Friday", "2025-03-14", "2025-03-14"),
        ("in the past 10 days", "2025-03-02", "2025-03-12"),
    ],
)
def test_a_period_is_found(text, first, last):
    period = named_period(text, WEDNESDAY)

    assert (str(period.first), str(period.last)) == (first, last)


@pytest.mark.parametrize(
    "text",
    [
        "port 2024",
        "it may fail",
        "in 2000 ms",
        "03/04/2025",
        "OPS-2024-11-5x9",
        "the market",
        "2025-13",
    ],
)
def test_other_words_and_numbers_are_no_period(text):
    assert named_period(text, WEDNESDAY) is None


@given(st.dates(), st.sampled_from(["999 years ago", "next week", "in May", "on 31 February"]))
def test_the_ends_of_the_calendar_are_no_error(today, text):
    period = named_period(text, today)

    assert period is None or period.first <= period.last
