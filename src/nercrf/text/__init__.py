"""From text to batches: words, sentences, sub-word pieces and windows."""
