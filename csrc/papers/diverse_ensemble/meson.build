sources += files('ensemble.c', 'members.c')
