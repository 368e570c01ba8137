"""Dates as people store them."""

from datetime import UTC, date, datetime

import pytest

from lexloom.corpus.dates import AmbiguousDate, as_time


@pytest.mark.parametrize(
    "value",
    [
        *(date(2027, 1, 14), "2027-01-14", "2027-1-14", "2027/01/14", "2027.1.14", "20270114", 20270114, 20270114.0),
        *("2027年1月14日", "２０２７年０１月１４日 星期四", "14 January 2027", "Jan. 14th, 2027", "14-JAN-2027"),
        *("2027-Jan-14", "Thursday, January 14, 2027", "14/01/2027", "1/14/2027", "14.01.2027", "2027/1/14 12:00 AM"),
    ],
)
def test_days(value):
    assert as_time(value) == datetime(2027, 1, 14, tzinfo=UTC)


@pytest.mark.parametrize(
    "value",
    [
        *(datetime(2027, 1, 4, 22, 30), "2027-01-04 22:30", "2027-01-04T22:30:00.000Z", "2027-01-05 06:30:00+08"),
        *("2027-01-04 22:30:00 UTC", "2027-01-05 06:30:00 +0800", "2027-01-04T23:30+01:00[Europe/Paris]"),
        *("20270104T223000Z", "20270104223000", "2027-01-05 06:30:00 +0800 UTC", "2027/01/04 10:30 pm"),
        *(1799101800, "1799101800", 1799101800.0, 1799101800000, 1799101800 * 10**6, 1799101800 * 10**9),
        *("2027年1月4日 22时30分", "2027年1月4日下午10:30:00", "January 4, 2027 at 10:30 PM", "04/Jan/2027:22:30:00"),
        *("Mon, 04 Jan 2027 17:30:00 -0500 (EST)", "Mon, 4 Jan 2027 17:30 EST", "Mon Jan 04 22:30:00 +0000 2027"),
        *("Mon Jan  4 22:30:00 2027", "Tue Jan 05 2027 04:00:00 GMT+0530 (India Standard Time)"),
    ],
)
def test_times(value):
    assert as_time(value) == datetime(2027, 1, 4, 22, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    ["03/04/2027", "3.4.2027 10:00", "27-01-04", "4 Jan 27", "27年1月4日", "270104", "2027010412", "2027/1/4 9:00 CST"],
)
def test_an_ambiguous_spelling_is_refused_by_name(text):
    with pytest.raises(AmbiguousDate, match=rf"'{text}'.*corpus\.date_format"):
        as_time(text)


@pytest.mark.parametrize(
    "value",
    ["soon", "2027", "2027-01", "Jan 2027", "2027-02-30", "2027-13-01", "2027-01-04 25:00", 17, True, [2027, 1, 4]],
)
def test_what_is_no_date_is_refused(value):
    with pytest.raises(ValueError, match="is not a date"):
        as_time(value)


def test_a_spreadsheets_count_of_days_is_refused():
    with pytest.raises(AmbiguousDate, match="Save the column as dates"):
        as_time(46391)


def test_a_format_is_tried_first_and_is_not_contradicted():
    assert as_time("03/04/27", "%d/%m/%y") == as_time("2027-04-03", "%d/%m/%y") == datetime(2027, 4, 3, tzinfo=UTC)
    assert as_time(2027010412, "%Y%m%d%H").hour == 12 and as_time(2027010412, "%s").year == 2034
    with pytest.raises(ValueError, match="is not a date"):
        as_time("12/25/2027", "%d/%m/%Y")
