"""What can be told only of a hinge network: the rules that move its neurons, and their story."""
