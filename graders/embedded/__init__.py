"""The embedded model: fetching it, converting it and running it in process."""
