"""Measuring before going live: labelled cases and old mail, through the real pipeline in a throw-away home."""
