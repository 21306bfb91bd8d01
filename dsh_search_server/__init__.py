"""Search DeepSeek Harness conversations. `dsh_search_server.engine.Engine` is the Python entry point."""

__version__ = "0.1.0"
