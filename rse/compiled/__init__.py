"""Algorithm 1 compiled with numba, for one setting or for many at once."""
