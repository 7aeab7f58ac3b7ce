"""`python -m rec_tag.evaluate`"""

import sys

from rec_tag.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
