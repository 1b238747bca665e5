"""The trial's small models and English word lists, for a desk with no chat model. None of it ships in Lambda."""
