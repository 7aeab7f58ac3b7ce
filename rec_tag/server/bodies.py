"""The JSON of the /api/ routes. These classes check requests, and describe them for OpenAPI."""

import math
import re
import time
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    PlainValidator,
    Tag,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from rec_tag.data.clicks.durations import DAY
from rec_tag.data.clicks.ids import NO_ID
from rec_tag.data.read_options import Seen
from rec_tag.server.answers import IN_MILLISECONDS, LAST_TIME, RequestError
from rec_tag.store.rows import CONTROL_CHARACTER, MAX_ID, MAX_KIND
from rec_tag.store.store import MAX_HISTORY

MAX_ROWS = 10_000
MAX_TEXT, MAX_FIELDS, MAX_NAME = 50_000, 200, 100
_CONTROL, _WHOLE_NUMBER = re.compile(CONTROL_CHARACTER), re.compile(r"(-?[0-9]+)\.0+")
_EPOCH = re.compile(r"[0-9]{9,}(\.[0-9]*)?")
_YEAR_1900 = datetime(1900, 1, 1, tzinfo=UTC).timestamp()


def read_id(value: Any, longest: int = MAX_ID) -> str:
    """Spelled as `plain_ids` spells those of a file."""
    if type(value) not in (str, int):
        raise ValueError("should be a string or an integer")
    text = str(value).strip()
    if not text:
        raise ValueError("is empty")
    if len(text) > longest or _CONTROL.search(text):
        raise ValueError(f"has a control character, or more than {longest} characters")
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def _user(value: Any) -> str:
    if (user := read_id(value)).lower() in NO_ID:
        raise ValueError("stands for no user. Give a visitor the id of their session")
    return user


def _kind(value: Any) -> str:
    return "" if value in (None, "") else read_id(value, MAX_KIND).lower()


def _time(value: Any) -> float:
    if type(value) is str and not _EPOCH.fullmatch(value):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            raise ValueError("should be a time such as 2024-01-31T09:30:00Z") from None
        value = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    elif type(value) not in (str, int, float):
        raise ValueError("should be seconds since 1970, or a time such as 2024-01-31T09:30:00Z")
    elif (value := float(value) if type(value) is str else value) >= LAST_TIME:
        raise ValueError(IN_MILLISECONDS)
    if not value >= _YEAR_1900:
        raise ValueError("is no real time")
    return float(value)


def _past_time(value: Any) -> float:
    if (seconds := _time(value)) > time.time() + DAY:
        raise ValueError("is more than a day ahead of the server's clock")
    return seconds


def _cell(value: Any) -> str:
    """An attribute as a table would have it."""
    values = value if type(value) is list else [] if value is None else [value]
    for each in values:
        if type(each) in (list, dict) or (type(each) is float and not math.isfinite(each)):
            raise ValueError("should be a string, a number, true or false, or a list of them")
    text = "|".join(str(each).lower() if type(each) is bool else str(each) for each in values)
    if len(text) > MAX_TEXT:
        raise ValueError(f"has more than {MAX_TEXT:,} characters")
    return text


type _Scalar = str | float | bool | None
Id = Annotated[str, PlainValidator(read_id, str | int)]
User = Annotated[str, PlainValidator(_user, str | int)]
Kind = Annotated[str, PlainValidator(_kind, str | int | None)]
Time = Annotated[float, PlainValidator(_time, float | str)]
PastTime = Annotated[float, PlainValidator(_past_time, float | str)]
Cell = Annotated[str, PlainValidator(_cell, _Scalar | list[_Scalar])]
Text = Annotated[str, Field(max_length=MAX_TEXT)]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Event(_Body):
    user: User
    item: Id
    time: PastTime | None = Field(None, description="By default, when the server gets it.")
    kind: Kind = Field("", description="Such as view or buy. With none, it is a click.")
    id: Id | None = Field(None, description="An event whose id is stored already is left out.")
    clicked: bool | Literal[0, 1] = Field(
        True, description="False for an item that was only shown."
    )
    impression: Id | None = Field(None, description="Shared by items that were shown together.")


class Item(_Body):
    """Further fields are attributes. A field that is left out stays, and null empties it."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Cell] = Field(init=False)

    item: Id
    title: Text | None = None
    abstract: Text | None = None
    published: Time | None = None
    expires: Time | None = None


class PastEvent(_Body):
    item: Id
    time: Time | None = None
    kind: Kind = ""


# Chosen by its form, so that an error is that of the form that was meant.
IdOrEvent = Annotated[
    Annotated[Id, Tag("id")] | Annotated[PastEvent, Tag("event")],
    Discriminator(lambda value: "event" if isinstance(value, dict) else "id"),
]


class _Query(_Body):
    model: str | None = Field(None, description="Needed if several click models are served.")
    top_k: int = Field(10, ge=1)
    where: dict[str, Any] | None = Field(None, examples=[{"price": {"min": 5, "max": 20}}])
    max_per: dict[str, int] | None = Field(None, examples=[{"brand": 2}])


class Recommend(_Query):
    """It has either `user` or `history`."""

    user: Id | None = None
    history: list[IdOrEvent] | None = Field(None, max_length=MAX_HISTORY)
    at: Time | None = Field(None, description="By default, now. Later events are not used.")
    seen: Seen | None = None
    category: str | int | list[str | int] | None = None
    max_age: str | float | None = Field(None, description="Such as 2d, or a number of seconds.")
    exclude: list[Id] | None = Field(None, max_length=MAX_HISTORY)

    @model_validator(mode="after")
    def _has_one_history(self) -> Recommend:
        if (self.user is None) == (self.history is None):
            raise ValueError("should have either user or history")
        return self


class Similar(_Query):
    item: Id


EVENTS: TypeAdapter[list[Event]] = TypeAdapter(Annotated[list[Event], Field(max_length=MAX_ROWS)])
ITEMS: TypeAdapter[list[Item]] = TypeAdapter(Annotated[list[Item], Field(max_length=MAX_ROWS)])
RECOMMEND, SIMILAR = TypeAdapter(Recommend), TypeAdapter(Similar)


def parse[T](shape: TypeAdapter[T], body: bytes) -> T:
    """Raise RequestError for the first fault."""
    try:
        return shape.validate_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        fault = error.errors(include_url=False, include_input=False)[0]
    problem = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        problem = "there is no such field. See /openapi.json"
    raise refusal(fault["loc"], problem)


def refusal(place: tuple[int | str, ...], problem: str) -> RequestError:
    """`place` has a row's index or a field's name, or both, in the order of their nesting."""
    parts = [
        f"row {step + 1} (index {step})" if isinstance(step, int) else f"field {step[:60]!r}"
        for step in place[:2]
    ]
    where = ", ".join(parts) or "the body"
    return RequestError(f"{where[0].upper()}{where[1:]}: {problem}.")
