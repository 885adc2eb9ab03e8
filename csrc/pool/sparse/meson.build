sources += files('rates.c', 'sparse.c', 'stack.c', 'table.c', 'terms.c')
kernels += files('sparse_kernels.c', 'stack_kernels.c')
