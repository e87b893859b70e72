"""The user's git repository: its state, worktrees and pointer tracking."""
