"""Small click logs to write by hand."""

from rec_tag.data.clicks.reader import read_clicks
from rec_tag.data.read_options import ReadOptions

NEWS = [f"N{n}\tsport\tgolf\tTitle {n}\tAbstract {n}\t\t[]\t[]" for n in range(1, 10)]


def write_mind(folder, behaviors, news=NEWS):
    folder.mkdir(exist_ok=True)
    (folder / "behaviors.tsv").write_text("\n".join(behaviors) + "\n", "utf-8")
    (folder / "news.tsv").write_text("\n".join(news) + "\n", "utf-8")
    return folder


def as_mind(folder, events, items):
    """The impressions of a table of events, in MIND's files."""
    log = read_clicks(events, ReadOptions(items=items), {})
    ids = log.items["item"].to_numpy(object)
    behaviors = [
        f"{row}\tU\t{log.times[row]:.0f}\t{' '.join(ids[log.history[row]])}\t"
        + " ".join(map("{}-{}".format, ids[log.candidates[row]], log.clicked[row], strict=True))
        for row in log.rankable().nonzero()[0]
    ]
    news = [f"{item.item}\t{item.category}\t\t{item.title}" for item in items.itertuples()]
    return write_mind(folder, behaviors, news)


def plain(log):
    """Each impression as (history, {candidate: label})."""
    ids = log.items["item"].to_numpy(object)
    return [
        (
            ids[log.history[row]].tolist(),
            dict(zip(ids[log.candidates[row]], log.clicked[row].tolist(), strict=True)),
        )
        for row in range(len(log))
    ]
