"""`python -m airforesight`, which also works from a bare checkout with `src` on the path."""

import sys

from airforesight.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
