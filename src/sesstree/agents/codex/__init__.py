"""The adapter for Codex CLI."""
