"""`nercrf predict` as a script, for `accelerate launch` and torchrun."""

import sys

from nercrf.cli import main

if __name__ == "__main__":
    main(["predict", *sys.argv[1:]])
