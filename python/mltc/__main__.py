"""`python -m mltc`, for machines that do not let scripts onto the path."""

import sys

from mltc.cli import main

if __name__ == "__main__":
    sys.exit(main())
