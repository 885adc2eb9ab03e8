"""Studies that go beyond the swarm paper. Each is a command of its own."""
