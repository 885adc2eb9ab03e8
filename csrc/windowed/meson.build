sources += files('history.c', 'windowed.c')
