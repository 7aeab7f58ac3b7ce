"""`python -m rec_tag.train`"""

import sys

from rec_tag.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
