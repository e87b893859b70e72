"""One module per thing that a user can do. Actions return results and never print."""
