sources += files('calibration.c', 'history.c', 'learner.c', 'target_scale.c')
