"""The experiment of Lobo and others (2017), and the questions that they leave open."""
