"""grade.md: marks and grades, and how they are written, read and exported."""
