sources += files('sparse.c', 'table.c', 'terms.c')
kernels += files('sparse_kernels.c')
