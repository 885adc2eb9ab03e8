sources += files(
  'archive.c',
  'balance.c',
  'budget.c',
  'derived.c',
  'inputs.c',
  'latest_label.c',
  'members.c',
  'neighbours.c',
  'nets.c',
  'networks.c',
  'pass.c',
  'pool.c',
  'replay.c',
  'saving.c',
  'storage.c',
  'vote.c',
)
kernels += files('inputs_kernels.c', 'neighbours_kernels.c', 'nets_kernels.c', 'vote_kernels.c')

subdir('sparse')
subdir('regression')
subdir('trees')
subdir('late')
