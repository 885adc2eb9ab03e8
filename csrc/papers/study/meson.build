sources += files('scenario.c', 'alone.c', 'laned.c')
kernels += files('laned_kernels.c')
