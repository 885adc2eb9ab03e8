sources += files('latest_targets.c')
