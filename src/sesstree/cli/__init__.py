"""The commands. Each parses its arguments, calls an action and renders the result."""
