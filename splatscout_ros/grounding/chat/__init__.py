"""The chat policy: a tool-calling VLM on any provider or local server."""
