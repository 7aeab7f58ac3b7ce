"""`assets.extra/NOTICE.txt`: the pretrained encoders whose weights a saved model holds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from rec_tag.contracts import Service
from rec_tag.encoders.origin import Origin
from rec_tag.export.parts import parts_of

NOTICE = Path("assets.extra/NOTICE.txt")
_INTRODUCTION = """\
This model holds weights of the pretrained encoders below. They may have been rounded, cut down or
trained further. Each encoder's licence applies to them, so keep this notice with the model.
"""
_ENTRY = "Encoder:  {name}\nRevision: {revision}\nLicence:  {licence}\nSource:   {source}\n"


def encoders_in(service: Service) -> list[dict[str, str]]:
    """The origin of each encoder in a newly trained model, as the manifest keeps it."""
    return [asdict(origin) for origin in sorted(set(parts_of(service.parts, Origin)))]


def write_notice(encoders: Sequence[Mapping[str, str]], folder: Path) -> None:
    """Save the notice in a version's folder, unless the model holds no encoder."""
    if encoders:
        (folder / NOTICE).parent.mkdir(exist_ok=True)
        text = "\n".join([_INTRODUCTION, *map(_ENTRY.format_map, encoders)])
        (folder / NOTICE).write_text(text, "utf-8")
