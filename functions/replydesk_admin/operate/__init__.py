"""What an operator can see and do. The CLI and the console both call these, on a local or a deployed desk."""
