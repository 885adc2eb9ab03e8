sources += files('policy.c', 'scorer.c')
