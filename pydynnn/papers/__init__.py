"""The methods and studies of the two papers: swarm-trained networks, and diverse ensembles."""
