sources += files(
  'trainer.c',
  'registry.c',
  'backprop.c',
  'swarm.c',
  'charged.c',
  'quantum.c',
  'reinitialising.c',
  'adaptive.c',
  'genetic.c',
  'hybrid.c',
)
kernels += files('swarm_kernels.c')
