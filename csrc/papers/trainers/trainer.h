/* Trainers: algorithms that minimise an objective over a flat weight vector while it changes.
 *
 * A kind of trainer says how many vectors and numbers it keeps, and gives three functions.
 * Creating, growing and saving that state is done here, for all kinds alike. To add a kind, define
 * its dn_trainer_kind in a new file and list it in registry.c.
 *
 * An iteration is cut into slices, so that a caller can spread it over time. How the slices are
 * grouped into calls never changes the result. */
#ifndef DN_TRAINER_H
#define DN_TRAINER_H

#include "papers/network/objective.h"

#define DN_MAX_SETTINGS 16

typedef struct dn_trainer dn_trainer;

typedef struct dn_trainer_needs {
    size_t points;        /* weight vectors besides the best; added weights start at random */
    size_t steps;         /* differences between weight vectors; a new weight starts at 0 */
    size_t scores;        /* single numbers; a loaded file may put any value in them */
    bool detects_changes; /* then dn_trainer_notify is ignored */
    size_t scratch;       /* vectors that are neither saved nor kept between slices */
} dn_trainer_needs;

/* Does slices [first, last). */
typedef void dn_trainer_pass(dn_trainer *trainer, dn_objective *objective, size_t first,
                             size_t last);

typedef struct dn_trainer_kind {
    const char *name;
    /* As the Python class names them. The first is the range of initial weights. */
    const char *settings[DN_MAX_SETTINGS];
    dn_trainer_needs (*needs)(const double *settings);
    size_t (*slices)(const dn_trainer *trainer, const dn_objective *objective);
    dn_trainer_pass *respond; /* before the first iteration, and after each change */
    dn_trainer_pass *iterate; /* its last slice sets `best` and `best_value` */
    const void *variant;      /* for kinds that share their functions */
} dn_trainer_kind;

/* The settings have been validated by the caller. */
typedef struct dn_trainer_spec {
    const dn_trainer_kind *kind;
    double settings[DN_MAX_SETTINGS];
} dn_trainer_spec;

struct dn_trainer {
    dn_trainer_spec spec;
    dn_trainer_needs needs;
    dn_network network;
    size_t size, stride; /* weights in a vector, and floats with its padding of zeros */
    float *best, *points, *steps, *scratch;
    double best_value, *scores;
    dn_random random;
    uint64_t iterations; /* finished since the last change */
    bool responding;     /* whether the pass under way is `respond`, and not `iterate` */
    size_t slice;        /* the next slice of that pass */
};

/* NULL for an unknown name. */
const dn_trainer_kind *dn_trainer_kind_named(const char *name);

dn_trainer *dn_trainer_create(dn_arena *arena, const dn_trainer_spec *spec,
                              const dn_network *network, uint64_t seed);
/* Has a new trainer carry on from one whose network has no more inputs or outputs. Its scores are
 * those of the narrower network until the next change. */
void dn_trainer_take_over(dn_trainer *trainer, const dn_trainer *narrower);
void dn_trainer_serialise(dn_trainer *trainer, dn_state *state);

/* Makes the trainer as it was when created with this seed. */
void dn_trainer_restart(dn_trainer *trainer, uint64_t seed);
/* Tells the trainer that the objective has changed. An unfinished iteration is dropped. */
void dn_trainer_notify(dn_trainer *trainer);

/* These three need an objective with at least one row. dn_trainer_owed counts the slices that
 * finish `iterations` more iterations, and dn_trainer_run does them all. */
size_t dn_trainer_owed(const dn_trainer *trainer, const dn_objective *objective, size_t iterations);
void dn_trainer_advance(dn_trainer *trainer, dn_objective *objective, size_t slices);
void dn_trainer_run(dn_trainer *trainer, dn_objective *objective, size_t iterations);

/* How many iterations to run between checks for Ctrl-C: some tens of milliseconds' worth. */
size_t dn_trainer_iterations_per_look(const dn_trainer *trainer, size_t rows);

/* Helpers for the files that define a kind of trainer. */

static inline float *dn_trainer_point(const dn_trainer *trainer, size_t index) {
    return trainer->points + index * trainer->stride;
}

static inline float *dn_trainer_step(const dn_trainer *trainer, size_t index) {
    return trainer->steps + index * trainer->stride;
}

void dn_trainer_randomise(dn_trainer *trainer, float *point);
void dn_trainer_set_best(dn_trainer *trainer, const float *point, double value);

#endif
