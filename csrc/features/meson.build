sources += files('calendar.c', 'scaler.c')
kernels += files('scaler_kernels.c')
