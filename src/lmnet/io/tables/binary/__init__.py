"""Spreadsheets and binary recordings, each read by its own library."""
