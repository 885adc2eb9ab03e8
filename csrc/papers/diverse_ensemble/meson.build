sources += files('ensemble.c', 'base_networks.c', 'base_trees.c')
