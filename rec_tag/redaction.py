"""What a message must not hold: the secrets of a URL, and codes that a terminal would obey."""

import re

# A password may hold any character, so it runs to the last @ before a query of keys and values, or
# else to the URL's last @, unless a port stands there.
_PASSWORD = r":(?!\d*[/?])(?:[^\s?]*@(?=[^\s?@]*\?[\w.-]+=)|\S*@)"
# A URL that was taken for a local path has lost one of its two slashes.
_LOGIN = re.compile(rf"(\w\w://?+)(?:[^\s/:?\[]*{_PASSWORD}|[^\s/?]*@)")
# Punctuation at the end belongs to the sentence. In `s3://logs/day-?.csv` the ? is a wildcard.
_QUERY = re.compile(
    r"""(https?:/[^\s?]*+|:/[^\s?]*+(?=\?[\w.-]+=))\?\S*?(?=[.,:;'")]*(?:\s|$))""", re.IGNORECASE
)
# All control characters but tab and line feed, and those that reverse the direction of a line.
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def redacted(message: str) -> str:
    """The message as a log or an error may show it."""
    return printable(without_secrets(message))


def without_secrets(text: str) -> str:
    """The text, without the login and the query of each URL in it."""
    return _QUERY.sub(r"\1", _LOGIN.sub(r"\1", text))


def shown_url(name: str) -> str:
    """As `without_secrets`, for one whole path or URL, whose query or password may hold spaces."""
    return without_secrets(re.sub(r"\s", "%20", name)) if "://" in name else name


def printable(text: str) -> str:
    r"""Write each control code as JSON does, such as `\u001b`, so that JSON keeps its value."""
    return _CONTROL.sub(lambda code: f"\\u{ord(code[0]):04x}", text)
