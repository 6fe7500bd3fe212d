"""Values that a model of names cannot know. A recognizer gives the offsets of each value of its kind in a text."""

from nercrf.privacy.recognizers import dates, numbers, online, places
from nercrf.privacy.recognizers.matching import Recognizer

RECOGNIZERS: dict[str, Recognizer] = {
    "URL": online.urls,
    "EMAIL": online.spelt_out_emails,
    "IP": online.ip_addresses,
    "DATE": dates.dates,
    "AGE": dates.ages,
    "ID": numbers.national_numbers,
    "PHONE": numbers.phone_numbers,
    "ADDRESS": places.addresses,
    "SECRET": online.secrets,
    "HANDLE": online.handles,
    "CODE": numbers.codes,
}
"""Of two that find the same stretch, the earlier names it."""
