"""The hook and the status line. Agents run them all the time, so they start before typer loads."""
