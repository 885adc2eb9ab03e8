# A new module is one name here and in ../_core.py, and its exports in ../_core.pyi.

# On the path of every row.
hot_modules = ['csv', 'values', 'records', 'chunks', 'labels', 'model', 'calls', 'batch', 'ranker']
# Their time goes to the core, so they are built for a short install.
cold_modules = [
  'base',
  'baselines',
  'diversity',
  'drift',
  'encoder',
  'ensemble',
  'history',
  'monitoring',
  'network',
  'network_learner',
  'plan',
  'state',
  'stream',
]

# A cross file names the headers of the target's NumPy, which differ in the size of a long.
numpy_include = meson.get_external_property('numpy-include-dir', '')
if numpy_include == ''
  numpy_include = run_command(
    python, '-c', 'import numpy; print(numpy.get_include())',
    check: true,
  ).stdout().strip()
endif

# Cython's support code for memoryviews is built once, not into each module.
utility = custom_target(
  output: 'cython_utility.c',
  command: [meson.get_compiler('cython').cmd_array(), '-3', '-Xfreethreading_compatible=True',
            '--generate-shared=@OUTPUT@'],
)
directives = [
  'boundscheck=False',
  'wraparound=False',
  'cdivision=True',
  'initializedcheck=False',
  'auto_pickle=False',
  'freethreading_compatible=True',
]

level = get_option('binding_optimization')
# When it optimises, gcc takes Cython's comparisons with None for reads past an object.
generated_code_args = level == '0' ? [] : cc.get_supported_arguments(
  '-Wno-array-bounds', '-Wno-stringop-overflow',
)

foreach name : hot_modules + cold_modules + ['cython_utility']
  python.extension_module(
    name,
    name == 'cython_utility' ? utility : name + '.pyx',
    name == 'model' ? 'lock.c' : [],
    dependencies: core,
    cython_args: ['--shared=pydynnn._binding.cython_utility', '-X' + ','.join(directives)],
    c_args: generated_code_args + [
      '-I' + numpy_include,
      '-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION',
      '-DDN_VERSION="@0@"'.format(meson.project_version()),
    ],
    # Generated code is not held to -Wextra.
    override_options: [
      'warning_level=1',
      'optimization=' + (name in hot_modules or level == '0' ? level : '1'),
    ],
    install: true,
    subdir: 'pydynnn/_binding',
  )
endforeach
