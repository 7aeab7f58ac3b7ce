"""Which of a table's columns hold the text, the labels and the ids."""

from collections.abc import Mapping, Sequence

from rec_tag.data.documents.documents import Schema, join_columns
from rec_tag.data.documents.features import require_trained_features
from rec_tag.data.documents.spread_tags import numbered_columns
from rec_tag.data.io.cells import fields_hint, fold_name, is_nested
from rec_tag.data.io.fields import nested_names
from rec_tag.data.io.header import ExpectedNames
from rec_tag.data.io.table import Table
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError

_TITLES = ("title", "subject", "summary")
_BODIES = ("content", "body", "abstract", "text", "description")
_TAGS = ("tags", "labels", "subjects", "tag")
_CLASSES = ("label", "class")
_EXPORTED = ("cats", "accept")  # By spaCy and by Prodigy.
INDEX_NAMES = ("", "Unnamed: 0")  # As pandas saves an index, once and twice.
USUAL_TARGETS = (*_TAGS, *_CLASSES, *_EXPORTED)


def expected_names(read_options: ReadOptions, trained: Schema | None) -> ExpectedNames:
    chosen: list[ReadOptions | Schema] = [read_options, trained] if trained else [read_options]
    texts = [*_TITLES, *_BODIES, *(name for each in chosen for name in each.text)]
    others = ",".join(f"{each.target or 'id'},{each.id or 'id'}" for each in chosen).split(",")
    others += filter(None, [read_options.group, read_options.time_column])
    others += [name for each in chosen for name in each.features]
    return ExpectedNames([*texts, *others, "id", *_TAGS, *_CLASSES], alone=texts)


def columns_to_learn(table: Table, read_options: ReadOptions, multi_label: bool) -> Schema:
    """The user's choice comes first, then the usual names, then what two columns must be."""
    id = _find_id(table, read_options, None)
    text = tuple(require_column(table, name, "--text") for name in read_options.text)
    target = _find_target(table, read_options, multi_label, text)
    features = tuple(require_column(table, name, "--features") for name in read_options.features)
    for_splits = filter(None, (read_options.group, read_options.time_column))
    beside = [*features, *map(table.find, for_splits)]
    pair = [name for name in table.frame if name.strip() not in (id, *beside, *INDEX_NAMES)]
    # Of two columns, `subject` may well hold the labels.
    titles = _TITLES if target or len(pair) != 2 else _TITLES[:1]
    text = text or _usual_text(table, titles, [target, *beside])
    if len(pair) == 2 and len(set(pair)) == 2 and not (text and target):
        ways = [
            (one, other)
            for one, other in (pair, pair[::-1])
            if text in ((), (one,)) and target in (None, other)
            if (text or _may_be_text(table, one, target))
            and (target or _may_be_labels(table, other))
        ]
        if len(ways) == 1:
            text, target = ways[0][:1], ways[0][1]
    if not text and target and len(columns := target_columns(table, target)) > 1:
        rest = [name for name in pair if name not in columns]
        text = tuple(rest) if len(rest) == 1 and _may_be_text(table, rest[0], target) else ()
    if not text:
        raise _missing(table, f"no text column ({', '.join(_TITLES + _BODIES)})", "--text")
    if not target:
        raise _missing(table, "no column of tags or classes", "--target")
    return _distinct_columns(table, Schema(text, target, id, features=features))


def columns_to_score(
    table: Table, read_options: ReadOptions, trained: Schema, multi_label: bool | None
) -> Schema:
    """The user's choice, or else the model's columns. With no `multi_label`, labels are ignored."""
    require_trained_features(read_options.features, trained.features)
    text = tuple(require_column(table, name, "--text") for name in read_options.text)
    text = text or _trained_text(table, trained)
    target = None
    if multi_label is not None and not read_options.target and trained.target:
        columns = target_columns(table, trained.target)
        target = ",".join(columns) if all(name in table.frame for name in columns) else None
    # Another column with a usual name, such as `tags` beside `category`, may hold something else.
    usual = table.whole_texts or fold_name(trained.target or "tags") in USUAL_TARGETS
    if multi_label is not None and not target and (usual or read_options.target):
        target = _find_target(table, read_options, multi_label, text)
    return _distinct_columns(table, Schema(text, target, _find_id(table, read_options, trained)))


def text_columns(table: Table, read_options: ReadOptions) -> tuple[str, ...]:
    """Of a table with no labels: the user's choice, the usual names, or its only column."""
    others = tuple(name for name in table.frame if name not in (table.find("id"), *INDEX_NAMES))
    text = read_options.text or _usual_text(table, _TITLES, ()) or others * (len(others) == 1)
    if not text:
        raise _missing(table, f"no text column ({', '.join(_TITLES + _BODIES)})", "--text")
    return text


def target_columns(table: Table, target: str) -> list[str]:
    """The one column with this name, or else each of those that it lists with commas."""
    if column := table.find(target):
        return [column]
    return [table.find(name) or name for name in target.split(",") if name.strip()] or [target]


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


def _usual_text(
    table: Table, titles: Sequence[str], taken: Sequence[str | None]
) -> tuple[str, ...]:
    used = {fold_name(name) for name in taken if name}
    found = (table.find(*(n for n in names if n not in used)) for names in (titles, _BODIES))
    return tuple(filter(None, found))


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


def _trained_text(table: Table, trained: Schema) -> tuple[str, ...]:
    """A lone column `text` holds all that the model reads, as the signature's input does."""
    found = [table.find(name) for name in trained.text]
    beside = ["id", trained.id or "", *(trained.target or "").split(","), *USUAL_TARGETS, ""]
    beside += trained.features
    is_lone_text = set(map(fold_name, table.frame)).difference(map(fold_name, beside)) == {"text"}
    if table.whole_texts or (
        None in found and (table.fixed_names or (is_lone_text and not any(found)))
    ):
        return _usual_text(table, _TITLES, ())
    if None in found:
        missing = trained.text[found.index(None)]
        raise _missing(table, f"no column {missing!r}, which the model learned from", "--text")
    return tuple(filter(None, found))


def _find_target(
    table: Table, read_options: ReadOptions, multi_label: bool, text: Sequence[str]
) -> str | None:
    if read_options.target:
        columns = target_columns(table, read_options.target)
        return ",".join(require_column(table, name, "--target") for name in columns)
    usual = USUAL_TARGETS if multi_label else (*_CLASSES, *_TAGS, *_EXPORTED)
    numbered = numbered_columns(table, (*_TAGS, "label")) if multi_label else []
    found = table.find(*(name for name in usual if name not in map(fold_name, text)))
    return found or (",".join(numbered) if len(numbered) > 1 else None)


def _find_id(table: Table, read_options: ReadOptions, trained: Schema | None) -> str | None:
    if read_options.id:
        return require_column(table, read_options.id, "--id")
    return table.find((trained and trained.id) or "id", "id")


def _may_be_text(table: Table, column: str, target: str | None) -> bool:
    """Beside a known target, any column of words may. Else it takes long, different cells."""
    if len(column.split()) > 3 or table.frame[column].head().map(_is_object).any():
        return False  # Its name is itself a text, so the file has no header.
    values = table.distinct(column)[1]
    if target:
        return bool(values.str.contains(r"\pL").mean() > 0.5) and not column.lower().endswith("_id")
    wordy = values.str.contains(r"\S\s+\S+\s+\S|[\p{Han}\p{Hiragana}\p{Thai}]{5}").mean() > 0.5
    return bool(wordy) and len(values) > len(table) / 10


def _may_be_labels(table: Table, column: str) -> bool:
    """Labels repeat, and the name of their column is not one of them."""
    cells = table.frame[column]
    if fold_name(column) in ("title", *_BODIES) or len(column.split()) > 3:
        return False
    if cells.head(100).map(is_nested).any():
        return not cells.head(100).map(_is_object).any()
    values = table.distinct(column)[1]
    tags = values.head(10_000).str.findall(r"[^|;,<>]+").explode().str.strip()
    repeats = len(values) < 0.9 * len(table) or tags.nunique() < 0.5 * tags.count()
    return repeats and not (values.str.strip() == column).any()


def _is_object(cell: object) -> bool:
    return isinstance(cell, Mapping) or (isinstance(cell, list) and any(map(is_nested, cell)))


def _distinct_columns(table: Table, schema: Schema) -> Schema:
    used = [*schema.text, *(target_columns(table, schema.target) if schema.target else ())]
    for name in (name for name in schema.features if [*used, *schema.features].count(name) > 1):
        raise OptionError(f"--features names {name}, which is already read. Take it out.")
    if len(set(used)) < len(used):
        raise OptionError(
            f"A column of {table.name} is used twice: the text is {', '.join(schema.text)} and the "
            f"target is {schema.target}. Name different columns with --text and --target."
        )
    return schema


def require_column(table: Table, name: str, option: str) -> str:
    if column := table.find(name):
        return column
    raise _missing(table, f"no column {name!r}", option)


def _missing(table: Table, what: str, option: str) -> DataError:
    if table.whole_texts and table.frame.shape[1] == 1:
        return DataError(
            f"{table.name} has {what}: it reads as plain texts. If it is a table, name its columns "
            "with --header, or those in its header with --text and --target."
        )
    columns = ", ".join(repr(column[:40]) for column in table.frame.columns[:30]) or "none"
    remedy = " If those are values, the file has no header: name its columns with --header."
    if expected_names(ReadOptions(), None).count(table.frame.columns):
        remedy = ""
    remedy = fields_hint(nested_names(table)) or remedy
    return DataError(
        f"{table.name} has {what}. Its columns are: {columns}. Name the right one with {option}."
        + remedy
    )
