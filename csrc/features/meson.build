sources += files('calendar.c', 'entity_table.c', 'scaler.c')
kernels += files('scaler_kernels.c')
