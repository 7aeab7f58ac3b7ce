"""Whose weights an encoder has, and under which licence."""

from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import constants, metadata_load

from rec_tag.encoders.defaults import LICENCES
from rec_tag.redaction import without_secrets

CARD = "README.md"
_HUB_PREFIX = "models--"


@dataclass(frozen=True, order=True)
class Origin:
    """Whatever holds an encoder's weights keeps this in an attribute, where export finds it."""

    name: str
    revision: str  # The hub's commit, or else a hash of the files.
    licence: str
    source: str

    @classmethod
    def of(cls, folder: Path, content_hash: str) -> Origin:
        """The hub's cache keeps a model in `models--OWNER--NAME/snapshots/COMMIT`."""
        repository = folder.parent.parent.name
        if folder.parent.name == "snapshots" and repository.startswith(_HUB_PREFIX):
            name, revision = repository.removeprefix(_HUB_PREFIX).replace("--", "/"), folder.name
            source = f"{without_secrets(constants.ENDPOINT)}/{name}/tree/{revision}"
        else:
            name, revision, source = folder.name, f"sha256:{content_hash}", "a local folder"
        licence = _stated_licence(folder / CARD) or LICENCES.get(name)
        return cls(name, revision, licence or "unknown; see the source", source)


def _stated_licence(card: Path) -> str:
    try:
        stated = metadata_load(card) or {}
    except Exception:  # There is no card, or it isn't YAML. The weights are usable all the same.
        return ""
    values = (stated.get(key) for key in ("license", "license_name", "license_link"))
    return ", ".join(
        " and ".join(map(str, value)) if isinstance(value, list) else str(value)
        for value in values
        if value
    )
