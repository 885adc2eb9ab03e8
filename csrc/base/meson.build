sources += files('archive.c', 'memory.c')
