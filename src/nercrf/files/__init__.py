"""From bytes to lines, rows and records, whatever they are for."""
