# Each folder adds its files to `sources` (built once) or `kernels` (built per instruction set).
sources = []
kernels = []

subdir('base')
subdir('simd')
subdir('row')
subdir('features')
subdir('store')
subdir('model')
subdir('pool')
subdir('ranker')
subdir('drift')
subdir('papers')

cc = meson.get_compiler('c')
if cc.get_id() == 'msvc'
  error('the kernels use GCC/Clang vector extensions: on Windows, build with CC=clang-cl')
endif
gnu_prefix = cc.get_argument_syntax() == 'msvc' ? '/clang:' : ''

isa_flags = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mpopcnt']
  isa_flags += {
    'avx2': avx2,
    'avx512': avx2 + ['-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl'],
  }
endif

core_include = include_directories('.')
libm = cc.find_library('m', required: false)

kernel_objects = []
foreach isa, flags : isa_flags
  # Strict C11 would forbid fused multiply-adds; errno and traps would keep loops out of vectors.
  args = ['-DDN_ISA=' + isa]
  foreach flag : flags + ['-ffp-contract=fast', '-fno-math-errno', '-fno-trapping-math']
    args += gnu_prefix + flag
  endforeach
  kernel_objects += static_library(
    'kernels_' + isa,
    kernels,
    c_args: args,
    include_directories: core_include,
    gnu_symbol_visibility: 'hidden',
  ).extract_all_objects(recursive: false)
endforeach

core = declare_dependency(
  link_with: static_library(
    'dynnn',
    sources,
    objects: kernel_objects,
    c_args: [gnu_prefix + '-fno-math-errno', gnu_prefix + '-fno-trapping-math'],
    include_directories: core_include,
    gnu_symbol_visibility: 'hidden',
  ),
  include_directories: core_include,
  dependencies: libm,
)
