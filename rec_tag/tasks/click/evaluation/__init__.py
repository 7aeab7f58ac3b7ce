"""Measuring a click model: on its impressions, and by replaying the log."""
