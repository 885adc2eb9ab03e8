sources += files('network.c', 'objective.c')
kernels += files('descent_kernels.c', 'minibatch_kernels.c', 'objective_kernels.c')
