"""Many runs at once: a sweep's members, how they are trained and kept, and what succeeds."""
