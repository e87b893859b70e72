import sys

import typer

from sesstree.cli import options
from sesstree.cli.app import BUG_EXIT
from sesstree.errors import SessError


def browse() -> None:
    """Explore the tree, and work on it, in a terminal app.

    \b
      sess browse   # then ? lists the keys
    """
    project = options.project()
    if not (options.is_interactive() and sys.stdout.isatty()) or project.env.get("TERM") == "dumb":
        raise SessError("`sess browse` needs a terminal", "use `sess log` and `sess show NAME` here")
    from sesstree.views.browser.app import Browser

    app = Browser(project)
    app.run()
    raise typer.Exit(BUG_EXIT if app.return_code else 0)
