"""What every step runs in: the runner, the desk, the queues and the logs."""
