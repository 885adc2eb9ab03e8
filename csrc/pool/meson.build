sources += files(
  'inputs.c',
  'kalman.c',
  'parts.c',
  'pass.c',
  'pool.c',
  'saving.c',
  'storage.c',
  'targets.c',
)
kernels += files('inputs_kernels.c', 'kalman_kernels.c')

subdir('features')
subdir('sparse')
subdir('dense')
subdir('trees')
subdir('combine')
subdir('series')
