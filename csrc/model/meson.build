sources += files('batch.c', 'model.c', 'row.c', 'waiting.c')
