sources += files('archive.c', 'memory.c', 'random.c')
