"""What all compiled code shares: options, the disk cache, spans, lanes and random numbers."""
