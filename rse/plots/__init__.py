"""Figures. Each function draws what it is given on the axes it is given, and computes nothing."""
