"""Audit reports in any shape, giving findings."""
