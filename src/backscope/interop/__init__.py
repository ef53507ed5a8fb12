"""Models in from other libraries, and models and predictions out."""
