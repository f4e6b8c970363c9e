"""The times of recordings, as people write them in a column."""

import datetime
import re
from collections.abc import Sequence

from jaxfd.errors import InputError

type Moment = datetime.datetime | float

_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_YEAR_LAST = re.compile(r"(?<![\d/.:-])(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b")
_IN_A_FILE_NAME = re.compile(r"(\d{4})[._-](\d\d)[._-](\d\d)[._ T-](\d\d)[._-](\d\d)[._-](\d\d)")


def moments(texts: Sequence[str]) -> list[Moment]:
    """Dates, or else plain numbers such as hours of running. The whole column settles whether days come first."""
    if all(map(_NUMBER.fullmatch, texts)):
        return [float(text.replace(",", ".")) for text in texts]
    day_first = _day_comes_first([match for text in texts if (match := _YEAR_LAST.search(text))])
    return [_date(text, day_first) for text in texts]


def _day_comes_first(dates: Sequence[re.Match[str]]) -> bool:
    first, second = (max((int(date[group]) for date in dates), default=0) for group in (1, 3))
    if first > 12 and second > 12:
        raise InputError("some times have the day first and some the month: write them as 2024-12-31")
    if first > 12 or second > 12:
        return first > 12
    if any(date[2] != "." for date in dates) and len({date[0] for date in dates}) > 1:
        raise InputError(f"the time {dates[0][0]} could have the day or the month first: write it as 2024-12-31")
    return True


def _date(text: str, day_first: bool) -> datetime.datetime:
    from dateutil import parser

    try:
        if _NUMBER.fullmatch(text):
            raise ValueError("a number among dates")
        plain = _IN_A_FILE_NAME.sub(r"\1-\2-\3 \4:\5:\6", text)
        moment = parser.parse(
            plain, default=datetime.datetime(2000, 1, 1), dayfirst=day_first and bool(_YEAR_LAST.search(text))
        )
    except ValueError, OverflowError:
        raise InputError(
            f"the time {text!r} is not a date: write it as 2024-12-31 23:59, or give all as numbers"
        ) from None
    return moment.astimezone(datetime.UTC).replace(tzinfo=None) if moment.tzinfo else moment
