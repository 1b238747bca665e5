"""The files in a customer's email: finding them, and turning them into text and pictures for a model."""
