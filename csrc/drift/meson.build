sources += files('detector.c', 'adwin.c', 'ddm.c', 'eddm.c')
