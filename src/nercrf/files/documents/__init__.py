"""The readers of Word, Excel, mail and PDF. Each is imported only for such a file."""
