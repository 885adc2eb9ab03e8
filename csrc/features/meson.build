sources += files('calendar.c', 'entity_record.c', 'entity_table.c', 'history.c', 'history_choice.c',
                 'stream_time.c', 'scaler.c')
kernels += files('history_kernels.c', 'scaler_kernels.c')
