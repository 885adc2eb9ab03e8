sources += files('scenario.c', 'single_run.c', 'laned.c')
kernels += files('laned_kernels.c')
