sources += files('scaler.c')
kernels += files('scaler_kernels.c')
