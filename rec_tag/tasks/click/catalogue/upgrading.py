"""The state that a refresh needs, for models of formats 1 and 2, which were saved without it."""

from dataclasses import replace

import numpy as np

from rec_tag.tasks.click.catalogue import state, storage
from rec_tag.tasks.click.catalogue.ledger import Ledger
from rec_tag.tasks.click.recipe import ClickService
from rec_tag.tasks.click.signals.trending import CLICKS


def upgrade(service: ClickService) -> None:
    """Add the variables that it lacks. No signature reads them, so its answers stay."""
    variables = service.state
    if "revised" in variables:
        return
    learned, opens = state.view(variables["learned"]), state.view(variables["opens"])
    is_later = np.isfinite(opens) & (opens > service.metadata["data_ends"] + 1)
    arrays = {
        "revised": np.full(len(opens), -np.inf),
        "added": is_later & ~learned,
        "unlisted": np.zeros(len(opens), bool),
        **storage.ledger_arrays(_ledger(variables)),
    }
    variables.update(state.as_variables(arrays))  # type: ignore[attr-defined]


def _ledger(variables: state.State) -> Ledger:
    """Format 2 has each item's clicks at the time of the last event, and in all."""
    if not state.has_counts(variables):
        return Ledger.empty()
    keys, last = state.view(variables["keys"]), state.view(variables["at_until"])
    counts = storage.read_counts(variables)
    older = counts["decayed"][CLICKS, -1].round().astype(np.int64) - last
    ledger = replace(
        Ledger.empty(),
        since=float(np.round(counts.until, 3)),
        older_keys=keys[older > 0],
        older_clicks=older[older > 0],
        impressions=int(counts["decayed"][CLICKS + 1 :].any()),
    )
    times = np.full(last.sum(), counts.until)
    return ledger.plus(np.repeat(keys, last), times, np.full(len(times), -np.inf))
