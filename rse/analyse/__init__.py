"""A user's table to a report and a saved tree, and new rows to labels."""
