"""The `dsh-search` command. It calls the engine directly, and never imports the LSP stack."""
