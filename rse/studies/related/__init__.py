"""Replications of related work on split criteria, for notebooks 15 to 17.

Nothing else in the package imports these modules.
"""
