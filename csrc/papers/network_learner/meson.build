sources += files('temperature.c', 'window.c', 'network_learner.c', 'target_scale.c')
