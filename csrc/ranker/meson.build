sources += files('policy.c', 'scorer.c', 'visit.c')
