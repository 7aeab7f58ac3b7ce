"""`python -m rec_tag.predict`"""

import sys

from rec_tag.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["predict", *sys.argv[1:]]))
