"""Statistics, data frames and charts over stored grades."""
