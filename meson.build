project(
  'pydynnn',
  'c',
  version: '0.3.0',
  meson_version: '>=1.4',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'],
)

subdir('csrc')

add_languages('cython', native: false)
python = import('python').find_installation(pure: false)
subdir('pydynnn/_binding')

install_subdir(
  'pydynnn',
  install_dir: python.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: ['_binding'],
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
