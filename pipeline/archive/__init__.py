"""Everything that was said in past sessions: kept as Markdown in the home, and searchable."""
