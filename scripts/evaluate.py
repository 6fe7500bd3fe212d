"""`nercrf evaluate` as a script, for `accelerate launch` and torchrun."""

import sys

from nercrf.cli import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
