"""The entry point. Agents call the hook and the status line all the time, so those never load typer."""

import gc
import os
import sys


def main() -> None:
    # A command is over in moments: looking for reference cycles among its imports is wasted time.
    gc.set_threshold(200_000)
    arguments = sys.argv[1:]
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    if arguments[:1] == ["hook"]:
        from sesstree.live.hook import run
    elif arguments[:1] == ["statusline"]:
        from sesstree.live.statusline import run
    else:
        from sesstree.cli.app import run
    status = run(arguments)
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)  # tearing the interpreter down would add a tenth to every command


if __name__ == "__main__":
    main()
