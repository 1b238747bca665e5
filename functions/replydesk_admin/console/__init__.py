"""The web console: pages and JSON routes over `operate`, the same functions that the CLI calls."""
