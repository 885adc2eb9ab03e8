sources += files('search.c')
kernels += files('search_kernels.c', 'yule_kernels.c')
