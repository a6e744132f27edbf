"""The most that afterword reads. docs/formats.md lists them."""

MB = 1_000_000

# In bytes.
LARGEST_SETTINGS = 1 * MB
LARGEST_FILE = 20 * MB
"""In a store."""
LARGEST_INPUT = 50 * MB
"""A report, or anything else that a command reads from a named file or from stdin."""
LARGEST_RECORD = 50 * MB
"""One line or message of a JSON transcript. The file is streamed, and may be of any size."""
LARGEST_MARKDOWN_TRANSCRIPT = 100 * MB

# In characters.
LONGEST_QUERY = 4000
LONGEST_MEMORY = 20_000
LONGEST_TURN = 60_000
"""Past this it is pasted material, and its middle is counted as skipped."""
LONGEST_TEXT = 100_000
"""Any other text that a caller hands in to be kept."""
LONGEST_REWIND = 20_000_000
"""The prose that is held until it is known which branch of a session is live."""
LONGEST_LINE = 1_000_000
"""Of a report in Markdown or CSV, a memory file or a run of an audit."""

MOST_COMMITS = 20_000
"""The newest of a repository, by anybody, among which the person's own are looked for."""
FIRST_COMMITS = 500
"""The person's messages that the first look into a project takes. Older ones are never read."""
MONTHS_OF_COMMITS = 12
"""The latest in which the person committed. Each is a session, and so takes a call."""

UNDO_DAYS = 30
"""How long a batch can be undone, and so how long rejected and forgotten text is kept."""

DEEPEST_NESTING = 50
"""Of JSON, YAML and a report's lists."""
MOST_PASSAGES = 5_000
"""Of a report, outside its findings with a severity. Each takes the encoder some 20 ms."""
MOST_ALIASES = 20
"""In YAML, where each can double what a document expands to."""
