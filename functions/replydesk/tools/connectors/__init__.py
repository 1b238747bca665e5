"""Look-ups and actions that need only settings and a secret. Each kind has a module, built on `base.py`."""
