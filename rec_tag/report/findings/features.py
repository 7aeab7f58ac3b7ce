"""What the columns of --features add to the text."""

import pandas as pd

from rec_tag.contracts import Service
from rec_tag.report.section import Section


def feature_sections(service: Service, metric: str) -> list[Section]:
    """From training's out-of-fold scores. A model without features has none."""
    if not (found := service.metadata.get("features")):
        return []
    table = pd.DataFrame(found["gains"].items(), columns=["column", f"{metric} added"])
    note = (
        f"On training rows, out of fold, {metric} is {found['text']:.3f} from the text alone and "
        f"{found['both']:.3f} with the columns. Each adds what is lost without it alone, so "
        "two that say the same both seem to add little."
    )
    return [Section("Other columns", note, table.sort_values(table.columns[1], ascending=False))]
