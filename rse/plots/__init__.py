"""Figures that several notebooks draw. Each function draws what it is given, on given axes."""
