"""Reading and editing Markdown so that everything else in a file keeps its bytes."""
