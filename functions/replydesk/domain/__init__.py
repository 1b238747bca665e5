"""The vocabulary: events, threads, runs, dossiers and settings. Nothing here does I/O."""
