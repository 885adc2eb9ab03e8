sources += files('bins.c', 'boosting.c', 'forest.c')
kernels += files('forest_kernels.c')
