sources += files('admission.c', 'calendar.c', 'encode.c', 'record.c', 'schema.c', 'text.c')
sources += files('scaler.c', 'screen.c', 'screen_state.c')
kernels += files('scaler_kernels.c', 'screen_kernels.c')
