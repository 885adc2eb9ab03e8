sources += files(
  'archive.c',
  'discriminant.c',
  'late_neighbours.c',
  'linear.c',
  'neighbours.c',
  'nets.c',
  'networks.c',
  'replay.c',
)
kernels += files('discriminant_kernels.c', 'neighbours_kernels.c', 'nets_kernels.c')
