sources += files('chooser.c', 'search.c')
kernels += files('search_kernels.c', 'yule_kernels.c')
