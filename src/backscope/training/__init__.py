"""Options, tasks and runs."""
