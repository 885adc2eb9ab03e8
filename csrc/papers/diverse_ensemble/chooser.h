/* Choosing members from an archive, by their right and wrong answers on recent rows. */
#ifndef DN_CHOOSER_H
#define DN_CHOOSER_H

#include <math.h>
#include <string.h>

#include "papers/diversity/search.h"
#include "papers/diversity/yule.h"

enum { SHORTLIST = 256, LAGGING_DEVIATIONS = 3 };

/* A small search, since it runs within one row's call. Swaps from a few starts gain the most. */
static const dn_search_settings SEARCH = {
    .memory = 8, .improvisations = 32, .hmcr = 0.9f, .par = 0.1f, .descents = 8};

/* Models are listed oldest first, and among equals the newer is preferred. */
typedef struct dn_answers {
    const uint8_t *correct; /* [models][rows]; 1 for a right answer, else 0 */
    size_t models, rows;    /* at least one row */
} dn_answers;

/* Scratch space for choices up to a given shape. It keeps nothing from one to the next. */
typedef struct dn_chooser {
    size_t shortlist;
    uint32_t *errors;  /* per model */
    uint32_t *places;  /* per number of errors, while sorting */
    uint32_t *ranking; /* models, best first */
    uint8_t *correct;  /* this and the rest hold the shortlist alone */
    uint32_t *packed;
    float *q, *accuracy;
    dn_search *search;
} dn_chooser;

static inline dn_chooser dn_chooser_create(dn_arena *arena, size_t models, size_t rows,
                                           size_t size) {
    size_t shortlist = dn_min(models, dn_max(SHORTLIST, size));
    return (dn_chooser){.shortlist = shortlist,
                        .errors = DN_NEW(arena, uint32_t, models),
                        .places = DN_NEW(arena, uint32_t, rows + 2),
                        .ranking = DN_NEW(arena, uint32_t, models),
                        .correct = DN_NEW(arena, uint8_t, (shortlist * rows)),
                        .packed = DN_NEW(arena, uint32_t, dn_yule_words(shortlist, rows)),
                        .q = DN_NEW(arena, float, (shortlist * shortlist)),
                        .accuracy = DN_NEW(arena, float, shortlist),
                        .search = dn_search_create(arena, &SEARCH, shortlist, size)};
}

/* A counting sort by errors. */
static inline void rank_models(dn_chooser *chooser, dn_answers answers) {
    uint32_t *places = memset(chooser->places, 0, (answers.rows + 2) * sizeof *places);
    for (size_t model = 0; model < answers.models; model++) {
        uint32_t errors = (uint32_t)answers.rows;
        for (size_t row = 0; row < answers.rows; row++)
            errors -= answers.correct[model * answers.rows + row];
        chooser->errors[model] = errors;
        places[errors + 1]++;
    }
    for (size_t errors = 0; errors < answers.rows; errors++)
        places[errors + 1] += places[errors];
    for (size_t model = answers.models; model--;)
        chooser->ranking[places[chooser->errors[model]]++] = (uint32_t)model;
}

/* The next two write `size` different models to `members`; `size` is at most their number. */

/* The most accurate, best first. */
static inline void dn_choose_best(dn_chooser *chooser, dn_answers answers, size_t size,
                                  uint32_t *members) {
    rank_models(chooser, answers);
    memcpy(members, chooser->ranking, size * sizeof *members);
}

/* Seeks the least mean Q minus `accuracy_weight` times mean accuracy. Only the 256 most accurate
 * models compete (or the chooser's `size`, if that is more), so the cost is linear in a large
 * archive. */
static inline void dn_choose_diverse(dn_chooser *chooser, dn_answers answers, size_t size,
                                     float accuracy_weight, dn_random *random, uint32_t *members) {
    rank_models(chooser, answers);
    size_t models = dn_min(answers.models, chooser->shortlist), rows = answers.rows;
    for (size_t i = 0; i < models; i++) {
        uint32_t model = chooser->ranking[i];
        memcpy(chooser->correct + i * rows, answers.correct + model * rows, rows);
        chooser->accuracy[i] = 1 - (float)chooser->errors[model] / (float)rows;
    }
    dn_yule_kernels_active()->q(chooser->packed, chooser->correct, models, rows, chooser->q);

    dn_search_problem problem = {chooser->q, chooser->accuracy, models, size, 1, accuracy_weight};
    const uint32_t *best = dn_search_run(chooser->search, &problem, dn_random_bits(random), NULL);
    for (size_t i = 0; i < size; i++)
        members[i] = chooser->ranking[best[i]];
}

/* Just after a choice, removes the members that erred clearly more often than the best of them, and
 * returns how many are left. Error counts are taken as Poisson, so the variance of a difference is
 * the sum of the two. */
static inline size_t dn_drop_laggards(const dn_chooser *chooser, size_t size, uint32_t *members) {
    double fewest = INFINITY;
    for (size_t i = 0; i < size; i++)
        fewest = fmin(fewest, chooser->errors[members[i]]);
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        double errors = chooser->errors[members[i]];
        if (errors - fewest <= LAGGING_DEVIATIONS * sqrt(errors + fewest))
            members[kept++] = members[i];
    }
    return kept;
}

#endif
