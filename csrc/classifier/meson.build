sources += files('batch.c', 'classifier.c', 'row.c', 'waiting.c')
