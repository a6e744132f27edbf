"""Put afterword into the agents' settings and the machine's scheduler, and take it out again."""
