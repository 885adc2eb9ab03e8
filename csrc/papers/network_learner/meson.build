sources += files('network_learner.c')
