"""What sess is about, as pure data and functions. Nothing here does I/O."""
