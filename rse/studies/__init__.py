"""What one notebook computes, a module or a folder for each. Only notebooks import these."""
