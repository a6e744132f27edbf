"""Decide what becomes of each block before anything is written."""
