sources += files('state.c', 'memory.c')
