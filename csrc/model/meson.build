sources += files(
  'batch.c',
  'context.c',
  'delays.c',
  'feature_drift.c',
  'intervals.c',
  'model.c',
  'outcomes.c',
  'row.c',
  'saving.c',
  'scores.c',
  'served.c',
)
