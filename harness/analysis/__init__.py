"""What stored grades show: frames, intervals, comparisons and trends. Nothing here writes."""
