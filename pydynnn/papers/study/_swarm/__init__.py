"""The study of Rakitianskaia and Engelbrecht, "Training feedforward neural networks with dynamic
particle swarm optimisation" (2012), and the same experiment on any data."""
