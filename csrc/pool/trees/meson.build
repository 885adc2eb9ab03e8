sources += files('bins.c', 'boosting.c', 'class_boosting.c', 'forest.c')
kernels += files('forest_kernels.c')
