"""Measures the figures in the docs, and rewrites them. scripts/figures runs it."""
