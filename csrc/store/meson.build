sources += files('clock.c', 'waiting.c')
