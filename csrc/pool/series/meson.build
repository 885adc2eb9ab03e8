sources += files('blend.c', 'forecaster.c', 'panel.c', 'seasons.c')
