sources += files('calibration.c', 'history.c', 'learner.c')
