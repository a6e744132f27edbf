"""The findings store: one Markdown file for each run of an audit."""
