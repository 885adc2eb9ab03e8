sources += files('isa.c')
kernels += files('isa_kernels.c')
