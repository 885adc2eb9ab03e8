sources += files('clock.c', 'index.c', 'kept.c', 'queue.c', 'waiting.c', 'waiting_state.c')
