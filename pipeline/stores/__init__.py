"""One package per Markdown format."""
