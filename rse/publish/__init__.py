"""What the notebooks show, and the pages that are made of it."""
