sources += files('clock.c', 'kept.c', 'queue.c', 'waiting.c', 'waiting_state.c')
