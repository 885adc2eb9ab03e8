sources += files('scaler.c')
