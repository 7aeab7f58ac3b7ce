import pytest

from rec_tag.cli.main import main
from rec_tag.testing.planted import planted


@pytest.fixture(scope="session")
def news(trained, tmp_path_factory):
    """The folder of a saved click model. Beside it is its training log, as `log`."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "log").mkdir()
    for name, table in zip(("events", "items"), planted("click").train, strict=True):
        table.to_csv(folder / f"log/{name}.csv", index=False)
    return trained("rnn").save(folder / "news").parent


@pytest.fixture(scope="session")
def ingest(news):
    def into(address):
        assert main(["ingest", f"--store={address}", f"--data={news.with_name('log')}"]) == 0
        return address

    return into
