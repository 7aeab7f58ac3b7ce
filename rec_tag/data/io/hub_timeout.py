"""Keeping the Hugging Face client's timeout within what a socket can wait for."""

from huggingface_hub import constants

MAX_SECONDS = 24 * 24 * 3600  # The system counts a wait in milliseconds, in 31 bits.


def limit_hub_timeout() -> None:
    """A huge HF_HUB_ETAG_TIMEOUT is a way to say "never", which overflows in httpcore2 2.19."""
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_SECONDS)
