sources += files('entity_history.c', 'latest_targets.c')
