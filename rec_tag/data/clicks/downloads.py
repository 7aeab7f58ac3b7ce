"""The data sets that `--data` knows by name."""

import shutil
import tempfile
import zipfile
from pathlib import Path

import huggingface_hub

from rec_tag.data.io.hub_timeout import limit_hub_timeout
from rec_tag.errors import DownloadError
from rec_tag.files import cache_folder
from rec_tag.progress import logger

REPOSITORY = "Recommenders/MIND"
# The archives to train on and to score. The test part has no labels, and is only for predict.
DOWNLOADS = {
    "mind-demo": ("MINDdemo_train", "MINDdemo_dev"),
    "mind-small": ("MINDsmall_train", "MINDsmall_dev"),
    "mind-large": ("MINDlarge_train", "MINDlarge_dev"),
    "mind-large-test": ("MINDlarge_test", "MINDlarge_test"),
}
FILES = ("behaviors.tsv", "news.tsv")
LICENCE = (
    "MIND (Wu et al. 2020) comes under the Microsoft Research License Terms: "
    "for research, and not to be redistributed. See https://msnews.github.io."
)


def download(name: str) -> tuple[Path, Path]:
    """The folders of the training part and of the part to score."""
    train, dev = (cache_folder() / "mind" / part for part in DOWNLOADS[name])
    missing = [
        part
        for part in sorted({train, dev}, reverse=True)
        if not all((part / f).exists() for f in FILES)
    ]
    if missing:
        logger.info(LICENCE)
    for folder in missing:
        _unpack(folder)
    return train, dev


def _unpack(folder: Path) -> None:
    by_hand = folder.with_suffix(".zip")
    archive = by_hand if by_hand.exists() else _fetch(by_hand)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(archive) as members, tempfile.TemporaryDirectory(dir=folder) as draft:
            paths = {Path(member).name: member for member in members.namelist()}
            for file in FILES:  # Our names, never the archive's, say where its members go.
                with members.open(paths[file]) as source, Path(draft, file).open("wb") as target:
                    shutil.copyfileobj(source, target)
                Path(draft, file).replace(folder / file)
    except (zipfile.BadZipFile, KeyError) as error:
        raise DownloadError(
            f"{archive} is not a whole zip archive of {' and '.join(FILES)}. Delete it and retry."
        ) from error
    except OSError as error:
        raise DownloadError(f"Can't unpack {archive} to {folder}: {error.strerror}.") from error


def _fetch(by_hand: Path) -> Path:
    logger.info(f"Fetching {by_hand.name} from the Hugging Face data set {REPOSITORY}.")
    limit_hub_timeout()
    try:
        return Path(huggingface_hub.hf_hub_download(REPOSITORY, by_hand.name, repo_type="dataset"))
    except Exception as error:  # The hub, its HTTP client and the disk each have their own.
        raise DownloadError(
            f"Can't download {by_hand.name} ({type(error).__name__}). Get it from "
            f"https://huggingface.co/datasets/{REPOSITORY}, put it at {by_hand}, and retry."
        ) from error
