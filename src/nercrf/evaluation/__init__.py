"""Scores, error analysis, calibration and reports."""
