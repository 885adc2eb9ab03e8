sources += files('balance.c', 'classes.c', 'combiner.c', 'error_model.c', 'numbers.c')
kernels += files('combiner_kernels.c')
