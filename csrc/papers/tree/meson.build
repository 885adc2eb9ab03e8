sources += files('columns.c', 'fit.c', 'tree.c')
