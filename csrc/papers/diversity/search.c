/* Costs are multiplied by the number of pairs, which makes a cost the sum of Q over the pairs plus
 * a bias for each member. A harmony is one candidate ensemble. */
#include "papers/diversity/search.h"

#include <math.h>
#include <string.h>

/* A swap must gain more than rounding could. */
static const double LEAST_GAIN = 1e-6;
/* A descent needs a handful of rounds. The limit is for a matrix that is not symmetric. */
enum { MOST_ROUNDS = 100 };

typedef struct harmony {
    double cost;
    uint32_t *members; /* all different */
} harmony;

struct dn_search {
    dn_search_settings settings;
    dn_search_problem problem;
    dn_random random;
    harmony *memory;  /* best first, and a spare one after the last */
    uint32_t *stored; /* holds the harmonies' members */
    bool *taken;      /* per model; false between steps */
    float *bias;      /* per model */
    float *joining;   /* per model: what it would add to the cost; infinite for a member */
};

dn_search *dn_search_create(dn_arena *arena, const dn_search_settings *settings, size_t most_models,
                            size_t most_size) {
    dn_search *search = DN_NEW(arena, dn_search, 1);
    if (!search) return NULL;
    search->settings = *settings;
    search->memory = DN_NEW(arena, harmony, settings->memory + 1);
    search->stored = DN_NEW(arena, uint32_t, (settings->memory + 1) * most_size);
    search->taken = DN_NEW(arena, bool, most_models);
    search->bias = DN_NEW(arena, float, most_models);
    search->joining = DN_NEW(arena, float, most_models);
    return search;
}

static const float *row_of(const dn_search *search, size_t model) {
    return search->problem.q + model * search->problem.models;
}

/* What `model` adds to the cost of an ensemble of `others`, which may include it. */
static double cost_beside(const dn_search *search, uint32_t model, const uint32_t *others,
                          size_t count) {
    const float *row = row_of(search, model);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += others[i] == model ? 0 : row[others[i]];
    return search->problem.sign * sum + search->bias[model];
}

/* Computes the cost of the harmony at `place`, and sorts it into the memory. */
static void rank(dn_search *search, size_t place) {
    harmony moving = {0, search->memory[place].members};
    for (size_t i = 0; i < search->problem.size; i++)
        moving.cost += cost_beside(search, moving.members[i], moving.members, i);
    for (; place && moving.cost < search->memory[place - 1].cost; place--)
        search->memory[place] = search->memory[place - 1];
    search->memory[place] = moving;
}

static uint32_t recall_member(dn_search *search, size_t place) {
    dn_random *random = &search->random;
    uint32_t model =
        search->memory[dn_random_below(random, (uint32_t)search->settings.memory)].members[place];
    if (dn_random_uniform(random) >= search->settings.par) return model;
    uint32_t neighbour = dn_random_below(random, 2) ? model + 1 : model - 1;
    return neighbour < search->problem.models ? neighbour : model;
}

static void improvise(dn_search *search, size_t place, float hmcr) {
    uint32_t *members = search->memory[place].members, models = (uint32_t)search->problem.models;
    for (size_t place = 0; place < search->problem.size; place++) {
        uint32_t model = hmcr > 0 && dn_random_uniform(&search->random) < hmcr
                             ? recall_member(search, place)
                             : dn_random_below(&search->random, models);
        while (search->taken[model])
            model = dn_random_below(&search->random, models);
        search->taken[members[place] = model] = true;
    }
    for (size_t place = 0; place < search->problem.size; place++)
        search->taken[members[place]] = false;
    rank(search, place);
}

/* Replaces each member in turn by the best model for its place, until none changes. */
static void descend(dn_search *search, size_t place) {
    const dn_search_kernels *kernels = dn_search_kernels_active();
    uint32_t *members = search->memory[place].members;
    size_t models = search->problem.models, size = search->problem.size;
    float sign = search->problem.sign, *joining = search->joining;

    memcpy(joining, search->bias, models * sizeof *joining);
    for (size_t place = 0; place < size; place++) {
        kernels->add(joining, sign, row_of(search, members[place]), models);
        joining[members[place]] = INFINITY;
    }
    for (size_t turn = 0, settled = 0; settled < size && turn < MOST_ROUNDS * size;
         turn++, settled++) {
        uint32_t *place = &members[turn % size], leaving = *place;
        const float *row = row_of(search, leaving);
        double held = cost_beside(search, leaving, members, size) - LEAST_GAIN;
        size_t rival = kernels->least(joining, -sign, row, models, (float)held);
        if (rival == models) continue;
        /* The gain is computed afresh, since rounding in the running sums could swap two equally
         * good models for ever. */
        *place = (uint32_t)rival;
        if (cost_beside(search, *place, members, size) >= held) {
            *place = leaving;
            continue;
        }
        kernels->add(joining, -sign, row, models);
        kernels->add(joining, sign, row_of(search, rival), models);
        joining[rival] = INFINITY;
        joining[leaving] = (float)cost_beside(search, leaving, members, size);
        settled = 0;
    }
    rank(search, place);
}

const uint32_t *dn_search_run(dn_search *search, const dn_search_problem *problem, uint64_t seed,
                              int (*interrupted)(void)) {
    const dn_search_settings *settings = &search->settings;
    search->problem = *problem;
    search->random = dn_random_seeded(seed);
    for (size_t i = 0; i <= settings->memory; i++)
        search->memory[i] = (harmony){INFINITY, search->stored + i * problem->size};
    float per_accuracy = -problem->accuracy_weight * (float)dn_max(problem->size - 1, 1) / 2;
    for (size_t model = 0; model < problem->models; model++)
        search->bias[model] = problem->accuracy ? per_accuracy * problem->accuracy[model] : 0;

    size_t improvised = settings->memory + settings->improvisations;
    size_t steps = improvised + dn_min(settings->descents, settings->memory);
    size_t between_looks = 1 + 100000 / (problem->size * problem->size);
    for (size_t step = 0; step < steps; step++) {
        if (step < settings->memory)
            improvise(search, step, 0);
        else if (step < improvised)
            improvise(search, settings->memory, settings->hmcr);
        else
            descend(search, step - improvised);
        if (interrupted && (step + 1) % between_looks == 0 && interrupted()) return NULL;
    }
    return search->memory[0].members;
}
