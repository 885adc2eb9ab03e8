sources += files('index.c', 'state.c', 'memory.c')
