sources += files('scenario.c')
kernels += files('laned_kernels.c')
