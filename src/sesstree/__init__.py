"""Git for conversations with a coding agent."""
