sources += files('pairs.c', 'sparse.c', 'table.c', 'terms.c')
kernels += files('sparse_kernels.c')
