"""The local web page. It calls the same public functions as the command line."""

from afterword.ui.server import serve

__all__ = ["serve"]
