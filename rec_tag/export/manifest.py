"""`assets.extra/rec_tag.json`: what a saved model is, readable without TensorFlow."""

import json
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rec_tag.errors import StorageError

FORMAT_VERSION = 3
MANIFEST = Path("assets.extra/rec_tag.json")
LIBRARIES = ("rec_tag", "tensorflow", "tensorflow-text", "keras")


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """How a model was trained, and what it scored. The fields are the keys of the JSON file."""

    format_version: int = FORMAT_VERSION  # A loaded model keeps its own, as it keeps its graph.
    model: str
    task: str
    options: dict[str, Any]
    seed: int
    replicas: int  # How many devices, on all hosts together, trained it.
    generated_sample: bool
    facts: dict[str, Any]  # The task's own: columns, thresholds, limits.
    metrics: dict[str, float]  # On validation data.
    baselines: dict[str, dict[str, float]]
    history: list[dict[str, Any]]
    # Formats 1 and 2 lack the next seven.
    encoders: list[dict[str, str]] = field(default_factory=list)  # Whose weights it holds.
    trained_at: str | None = None  # In UTC, as ISO 8601. A refresh keeps it.
    rows: int | None = None  # Of the data, with the part that was set aside for validation.
    data_fingerprint: str | None = None  # Equal for equal data. It is one hash of all the rows.
    validation_rows: int | None = None  # Those that the main metric counts.
    valid_fingerprint: str | None = None  # Of the user's own validation data, if any was given.
    valid_overlap: float | None = None  # The share of it that the training data has too.
    libraries: dict[str, str] = field(
        default_factory=lambda: {name: version(name) for name in LIBRARIES}
    )

    def write(self, folder: Path) -> None:
        """Save the manifest in a version's folder."""
        (folder / MANIFEST).parent.mkdir(exist_ok=True)
        known = {name: value for name, value in asdict(self).items() if value is not None}
        (folder / MANIFEST).write_text(json.dumps(known, indent=2) + "\n", "utf-8")

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        """Read a version's manifest. Raise StorageError if it is missing, damaged or too new."""
        path = folder / MANIFEST
        try:
            stored = json.loads(path.read_text("utf-8"))
            if stored["format_version"] > FORMAT_VERSION:
                raise StorageError(
                    f"{folder} has format version {stored['format_version']}, and this release "
                    f"reads up to {FORMAT_VERSION}. Upgrade rec_tag."
                )
            return cls(**stored)
        except FileNotFoundError:
            raise StorageError(f"{folder} is not a rec_tag model: it has no {MANIFEST}.") from None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise StorageError(f"Can't read {path} ({error}). Use another version.") from error
