import subprocess
import sys

from rec_tag.files import draft_in, replacing

WRITER = """
import sys
from pathlib import Path
from rec_tag.files import draft_in
with draft_in(Path(sys.argv[1])) as draft:
    (draft / "variables").mkdir(parents=True)
    print(draft.name, flush=True)
    input()
"""


def test_a_draft_is_cleared_once_its_writer_is_dead_and_not_before(tmp_path):
    (tmp_path / ".notes.partial").touch()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], **pipes) as writer:
        theirs = tmp_path / writer.stdout.readline().strip()
        with draft_in(tmp_path):
            assert (theirs / "variables").is_dir()
        writer.kill()
    with replacing(tmp_path / "out.csv") as draft:
        draft.touch()
    assert sorted(path.name for path in tmp_path.iterdir()) == [".notes.partial", "out.csv"]
