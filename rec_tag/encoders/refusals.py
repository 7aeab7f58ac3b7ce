"""When the hub refuses a download: waiting where it asks, and else saying why it refused."""

import time
from collections.abc import Callable
from http import HTTPStatus

from huggingface_hub import errors as hub_errors
from huggingface_hub.utils import parse_ratelimit_headers

from rec_tag.errors import DownloadError, OptionError, RecTagError
from rec_tag.progress import logger

MAX_WAITS = 3
MAX_WAIT_SECONDS = 330  # The hub counts requests in periods of five minutes.
_BUSY = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)

type Refusal = hub_errors.HfHubHTTPError


def patiently[T](download: Callable[[], T], name: str) -> T:
    """Run a download of the encoder `name`, and repeat it after any wait that the hub asks for.

    The hub's client waits between its tries at a file, but not when it looks a model up.

    Raises:
        OptionError: The hub has no such model or revision.
        DownloadError: The hub refuses, or can't be reached.
    """
    waits = 0
    while True:
        try:
            return download()
        except Exception as error:  # The hub's transports share no base class for their errors.
            refusal = _refusal_behind(error)
            seconds = _seconds_asked(refusal) if refusal else None
            if not refusal or seconds is None or seconds > MAX_WAIT_SECONDS or waits == MAX_WAITS:
                raise _explained(refusal or error, name) from error
        logger.warning(f"The hub answered {_answer(refusal)}. Trying again in {seconds} s.")
        time.sleep(seconds)
        waits += 1


def _refusal_behind(error: BaseException | None) -> Refusal | None:
    """The client turns to its cache after most refusals, and reports that the cache is empty."""
    while error is not None and not isinstance(error, hub_errors.HfHubHTTPError):
        error = error.__cause__
    return error


def _seconds_asked(refusal: Refusal) -> int | None:
    headers = refusal.response.headers
    if refusal.response.status_code not in _BUSY:
        return None
    if (limit := parse_ratelimit_headers(headers)) and not limit.remaining:
        return limit.reset_in_seconds + 1  # It is rounded down.
    return int(after) if (after := headers.get("Retry-After", "")).isdecimal() else None


def _answer(refusal: Refusal) -> str:
    status = f"{refusal.response.status_code} {refusal.response.reason_phrase}".strip()
    words = " ".join((refusal.server_message or "").split())[:300]
    return f"{status} ({words})" if words else status


def _explained(error: Exception, name: str) -> RecTagError:
    failed = f"Can't download the encoder {name}"
    by_hand = (
        f"run `hf download {name.replace('@', ' --revision ')} --local-dir FOLDER`; copy FOLDER "
        "here and pass --encoder FOLDER, or --extra-encoders FOLDER for one that --preset best "
        "adds. tagger and classifier also run with --encoder none."
    )
    unknown = f"The encoder {name!r} is neither a folder nor a model on the Hugging Face hub"
    if isinstance(error, hub_errors.HFValidationError):
        return OptionError(f"{unknown}. Check the spelling.")
    if not isinstance(error, hub_errors.HfHubHTTPError):
        return DownloadError(
            f"{failed} ({type(error).__name__}). On a machine with a network, {by_hand}"
        )

    status, answer = error.response.status_code, _answer(error)
    if isinstance(error, hub_errors.RevisionNotFoundError):
        return OptionError(
            f"The encoder {name!r} has no such revision. After the @, give a branch, a tag or a "
            "commit."
        )
    if isinstance(error, hub_errors.GatedRepoError):
        remedy = "Accept its terms on its page, and log in with `hf auth login`."
    elif isinstance(error, hub_errors.RepositoryNotFoundError):  # A stranger gets 401 for both.
        return OptionError(
            f"{unknown}, which answered {answer}. Check the spelling; a private model also needs "
            "`hf auth login`."
        )
    elif status == HTTPStatus.UNAUTHORIZED:
        remedy = "Renew your token with `hf auth login`, or correct or unset HF_TOKEN."
    elif status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        seconds = _seconds_asked(error)
        remedy = f"Try again in {seconds:,} s." if seconds else "Try again later."
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            remedy += " The limit is higher after `hf auth login`."
    else:
        remedy = f"On a machine that the hub answers, {by_hand}"
    return DownloadError(f"{failed}: the hub answered {answer}. {remedy}")
