"""Which of a table's columns hold the text, the labels and the ids."""

from collections.abc import Sequence

from rec_tag.data.documents.documents import Schema, join_columns
from rec_tag.data.io.cells import fold_name
from rec_tag.data.io.tables import Table
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError
from rec_tag.progress import logger

_BODIES = ("content", "body", "abstract", "text")
_TAGS = ("tags", "labels", "subjects", "tag")
_CLASSES = ("label", "class")


def expected_names(read_options: ReadOptions, trained: Schema | None) -> set[str]:
    chosen: list[ReadOptions | Schema] = [read_options, trained] if trained else [read_options]
    names = [name for each in chosen for name in (*each.text, each.target, each.id) if name]
    return {"id", "title", *_BODIES, *_TAGS, *_CLASSES, *names}


def find_columns(
    table: Table, read_options: ReadOptions, multi_label: bool, trained: Schema | None
) -> Schema:
    """The user's choice comes first, then the trained model's, then the usual names."""

    def find(option: str, chosen: str | None, *defaults: str | None) -> str | None:
        return _require(table, chosen, option) if chosen else table.find(*filter(None, defaults))

    text = tuple(_require(table, name, "--text") for name in read_options.text)
    text = text or _default_text(table, trained)
    usual = (*_TAGS, *_CLASSES) if multi_label else (*_CLASSES, *_TAGS)
    target = find("--target", read_options.target, trained.target if trained else None, *usual)
    if not trained and not target:
        raise _missing(table, "no column of tags or classes", "--target")
    if target in text or len(set(text)) < len(text):
        raise OptionError(
            f"A column of {table.name} is used twice: the text is {', '.join(text)} and the "
            f"target is {target}. Name different columns with --text and --target."
        )
    return Schema(
        text, target, find("--id", read_options.id, trained.id if trained else None, "id")
    )


def fit_to_trained(table: Table, found: Sequence[str], trained: Schema) -> list[list[str]]:
    """The cells of the `found` columns, arranged as the columns that the model learned from."""
    columns = [table.strings(name).tolist() for name in found]
    wanted = len(trained.text)
    if len(columns) >= wanted:
        return [*columns[: wanted - 1], join_columns(columns[wanted - 1 :])]

    if _is_whole_text(table, found, trained):
        split = [text.partition("\n") for text in columns[0]]
        columns = [[title.rstrip("\r") for title, _, _ in split], [body for _, _, body in split]]
        slots = [0, 1]
    else:
        slots = _slots(found, trained)
    filled = dict(zip(slots, columns, strict=True))
    return [filled.get(slot, [""] * len(table)) for slot in range(wanted)]


def report_absent_text(table: Table, found: Sequence[str], trained: Schema) -> None:
    if len(found) < len(trained.text) and not _is_whole_text(table, found, trained):
        logger.warning(
            f"The model learned from {', '.join(trained.text)}, but {table.name} gives only "
            f"{', '.join(found)}; the rest counts as empty. If it is there, name it with --text."
        )


def _is_whole_text(table: Table, found: Sequence[str], trained: Schema) -> bool:
    only_text = [fold_name(name) for name in found] == ["text"]
    return table.whole_texts or (only_text and "text" not in map(fold_name, trained.text))


def _slots(found: Sequence[str], trained: Schema) -> list[int]:
    """Place columns by name where the model knows it, and the others in order in the gaps."""
    known, names = [fold_name(name) for name in trained.text], [fold_name(name) for name in found]
    gaps = [slot for slot, name in enumerate(known) if name not in names]
    if names[0] in _BODIES and gaps[0] == 0:
        gaps.pop(0)
    return [known.index(name) if name in known else gaps.pop(0) for name in names]


def _default_text(table: Table, trained: Schema | None) -> tuple[str, ...]:
    title, body = table.find("title"), table.find(*_BODIES)
    found = [table.find(name) for name in trained.text] if trained else []
    if len(found) > 1:
        found[0] = found[0] or (title if title not in found else None)
        if None in found[1:] and body not in found:
            found[found.index(None, 1)] = body
    text = tuple(filter(None, found)) or tuple(filter(None, (title, body)))
    if not text:
        names = trained.text if trained else ("title", *_BODIES)
        raise _missing(table, f"no text column ({', '.join(names)})", "--text")
    return text


def _require(table: Table, name: str, option: str) -> str:
    if column := table.find(name):
        return column
    raise _missing(table, f"no column {name!r}", option)


def _missing(table: Table, what: str, option: str) -> DataError:
    if table.whole_texts and table.frame.shape[1] == 1:
        return DataError(
            f"{table.name} has {what}: it reads as plain texts. To learn from it, use a table with "
            "a header, naming its columns with --text and --target, or fastText's __label__ lines."
        )
    columns = ", ".join(repr(column[:40]) for column in table.frame.columns[:30]) or "none"
    return DataError(
        f"{table.name} has {what}. Its columns are: {columns}. Name the right one with {option}; "
        "if those are values, add a header line."
    )
