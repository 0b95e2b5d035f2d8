"""From raw text to counts: tokens, stop words, phrases, stems and limits on frequency."""
