"""What a run means, in words and numbers."""
