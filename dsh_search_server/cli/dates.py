"""Dates as people type them, and ages as they read them."""

import re
import time
from datetime import date, datetime, timedelta

_SECONDS = {"y": 365 * 86400, "mo": 30 * 86400, "w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_WORDS = {"yr": "y", "year": "y", "month": "mo", "week": "w", "day": "d", "hr": "h", "hour": "h", "min": "m"}
_WORDS |= {"minute": "m", "sec": "s", "second": "s"}


def parse_moment(text: str, end_of_day: bool) -> int:
    """Return Unix milliseconds for `3d`, `yesterday` or an ISO date, in local time. Raise ValueError otherwise."""
    text = text.strip()
    if match := re.fullmatch(r"(\d{1,6}) ?([a-z]+?)s?(?: ago)?", text.lower()):
        unit = _WORDS.get(match[2], match[2])
        if unit in _SECONDS:
            return int((time.time() - int(match[1]) * _SECONDS[unit]) * 1000)
    if text.lower() in ("today", "yesterday"):
        text = str(date.today() - timedelta(days=text.lower() == "yesterday"))
    if match := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text):
        year, month, day = map(int, match.groups())
        midnight = datetime(year, month, day) + timedelta(days=end_of_day)
        return int(midnight.timestamp() * 1000) - end_of_day
    return int(datetime.fromisoformat(text).timestamp() * 1000)


def age(moment: int) -> str:
    seconds = time.time() - moment / 1000
    for unit, length in _SECONDS.items():
        if seconds >= length and unit != "s":
            return f"{int(seconds // length)}{unit} ago"
    return "just now"
