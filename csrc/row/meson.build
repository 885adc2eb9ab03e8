sources += files(
  'admission.c',
  'csv.c',
  'encode.c',
  'ids.c',
  'record.c',
  'schema.c',
  'screen.c',
  'screen_state.c',
  'text.c',
)
kernels += files('screen_kernels.c')
