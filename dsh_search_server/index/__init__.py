"""The derived SQLite index, and the one state machine that keeps it true to the logs."""
