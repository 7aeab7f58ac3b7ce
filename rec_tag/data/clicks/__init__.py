"""Click logs: MIND's files, tables of events, downloads and a generated sample."""
