"""The adapter for Gemini CLI."""
