"""One normalization for documents, queries and highlights."""
