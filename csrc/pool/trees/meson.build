sources += files('bins.c', 'forest.c')
kernels += files('forest_kernels.c')
