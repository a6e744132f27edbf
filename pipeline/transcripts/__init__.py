"""One reader per agent, and finding their transcripts."""
