"""What is stored: cards, transcripts, worksheets and settings, with their readers and writers."""
