sources += files(
  'boosting.c',
  'categories.c',
  'errors.c',
  'history.c',
  'kalman.c',
  'linear.c',
  'targets.c',
  'vote.c',
)
kernels += files('kalman_kernels.c')
