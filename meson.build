project(
  'pydynnn',
  'c',
  version: '0.1.0',
  meson_version: '>=1.4',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'],
)

subdir('csrc')

add_languages('cython', native: false)
python = import('python').find_installation(pure: false)
numpy_include = run_command(
  python, '-c', 'import numpy; print(numpy.get_include())',
  check: true,
).stdout().strip()

python.extension_module(
  '_core',
  'pydynnn/_core.pyx',
  dependencies: core,
  c_args: [
    '-I' + numpy_include,
    '-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION',
    '-DDN_VERSION="@0@"'.format(meson.project_version()),
  ],
  # Generated code is not held to -Wextra.
  override_options: ['warning_level=1', 'optimization=' + get_option('binding_optimization')],
  install: true,
  subdir: 'pydynnn',
)

install_subdir(
  'pydynnn',
  install_dir: python.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: ['binding'],
  exclude_files: ['_core.pyx'],
)

# Run by tools/checks/sanitized.sh.
if host_machine.system() == 'linux'
  executable(
    'out_of_memory',
    'tests/c/out_of_memory.c',
    dependencies: core,
    link_args: '-Wl,--wrap=posix_memalign',
    build_by_default: false,
  )
endif
