"""Measures the figures in the docs, and rewrites them. scripts/figures runs this package.

catalogue.py lists each measurement and the tables and plots that are drawn from it. cusolver.py,
products.py and time_calls.py are programs that the measurements run in fresh processes.
compare.py stands apart: it is scripts/compare.
"""
