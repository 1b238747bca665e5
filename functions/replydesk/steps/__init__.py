"""The steps. Each is a function from an event to the next event, wrapped as a Lambda handler."""
