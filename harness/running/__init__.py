"""Asking the cards: what a round lacks, which server it goes to, and the workers that record it."""
