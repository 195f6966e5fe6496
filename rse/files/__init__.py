"""The bundled datasets, and users' tables."""
