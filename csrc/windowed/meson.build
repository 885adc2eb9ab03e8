sources += files('calibration.c', 'history.c', 'windowed.c')
