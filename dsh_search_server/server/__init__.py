"""JSON-RPC on stdio, with the framing and lifecycle of LSP. Only this package imports pygls."""
