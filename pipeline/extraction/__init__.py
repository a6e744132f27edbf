"""The deterministic halves of extraction: what a grader is shown, and checking its reply."""
