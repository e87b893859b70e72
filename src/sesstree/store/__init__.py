"""The files under cc-branches/: reading, the lock, the journal and session bindings."""
