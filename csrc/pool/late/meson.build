sources += files('discriminant.c', 'neighbours.c', 'propagation.c')
kernels += files('discriminant_kernels.c')
