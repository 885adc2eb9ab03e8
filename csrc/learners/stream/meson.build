sources += files(
  'inputs.c',
  'mixer.c',
  'neighbours.c',
  'nets.c',
  'pool.c',
  'recall.c',
  'replay.c',
  'row.c',
  'storage.c',
)
kernels += files('inputs_kernels.c', 'mixer_kernels.c', 'neighbours_kernels.c', 'nets_kernels.c')
