sources += files('fit.c', 'tree.c')
