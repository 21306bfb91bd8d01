"""dsh's logs on disk, from folders to decoded events. Nothing here writes or locks."""
