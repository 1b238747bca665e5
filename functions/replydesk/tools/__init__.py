"""Where look-ups and actions come from: the company's Python files, and connectors. Callers use `functions.py`."""
