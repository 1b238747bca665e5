"""What the console has only on a laptop: a server, and the pages on which you are the customer."""
