"""Whole files and record files."""
