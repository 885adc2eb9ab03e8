sources += files('ensemble.c', 'networks.c', 'trees.c')
