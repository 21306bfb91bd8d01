"""What counts as a document, and how a session's events become documents."""
