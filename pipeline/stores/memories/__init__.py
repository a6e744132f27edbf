"""The memory store: one file per fact, appended logs, and an index page."""
