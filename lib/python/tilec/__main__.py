"""The `tilec` command."""

import os
import sys

from tilec import PREFIX


def main() -> None:
    os.execv(PREFIX / "bin" / "tilec", ["tilec", *sys.argv[1:]])


if __name__ == "__main__":
    main()
