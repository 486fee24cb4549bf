"""The entry point of the modules that developers run with `python -m`."""

import sys
from collections.abc import Callable

from airforesight.errors import InputError


def run_main(main: Callable[[], None]) -> None:
    """Calls `main`. On an `InputError`, prints its message and exits with status 2."""
    try:
        main()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
