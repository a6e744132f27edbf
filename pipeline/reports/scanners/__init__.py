"""What scanners write: SARIF and `npm audit --json`, and a project's own severities for both."""
