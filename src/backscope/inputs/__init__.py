"""The user's input columns, and their encoding as a network's inputs."""
