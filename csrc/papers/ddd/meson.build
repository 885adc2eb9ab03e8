sources += files('bag.c', 'ddd.c')
kernels += files('bag_kernels.c')
