"""The `radwright` program: a thin shell over the Python API."""

import os
import sys
from io import StringIO

from radwright.cli.program import app
from radwright.core.errors import UserError


def main() -> None:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and int(os.environ.get("RANK", 0)):
        sys.stdout = StringIO()  # under a launcher, the first process prints the result
    try:
        app(prog_name="radwright")
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:  # such as a full disk: no fault in the program, so no traceback
        sys.exit(f"Error: {error}")
