#include "papers/study/scenario.h"

#include <string.h>

#include "base/memory.h"
#include "papers/study/group.h"
#include "papers/trainers/backprop.h"

void dn_scenario_split(uint64_t seed, size_t window, size_t index, uint32_t *order) {
    dn_random random = dn_random_seeded(dn_scramble(~seed) + index);
    for (size_t i = 0; i < window; i++)
        order[i] = (uint32_t)i;
    dn_random_shuffle(&random, order, window, 0, window);
}

static void record(const dn_group *group, size_t first_run, size_t iteration,
                   const dn_scenario_results *results) {
    size_t frequency = group->scenario->frequency, windows = dn_scenario_windows(group->scenario);
    size_t iterations = windows * frequency, size = group->trainers[0]->size;
    for (size_t i = 0, run = first_run; i < group->runs; i++, run++) {
        dn_errors errors = group->errors[i];
        results->means[run].training += errors.training / (double)iterations;
        results->means[run].generalisation += errors.generalisation / (double)iterations;
        if (results->profiles) {
            float *profile = results->profiles + 2 * run * iterations + iteration;
            profile[0] = (float)errors.training;
            profile[iterations] = (float)errors.generalisation;
        }
        if (results->weights && (iteration + 1) % frequency == 0)
            memcpy(results->weights + (run * windows + iteration / frequency) * size,
                   group->trainers[i]->best, size * sizeof(float));
    }
}

/* Returns false if it was interrupted. */
static bool traverse(dn_group *group, const dn_engine *engine, const uint64_t *seeds,
                     size_t first_run, int (*interrupted)(void), uint32_t *order,
                     const dn_scenario_results *results) {
    const dn_scenario *scenario = group->scenario;
    size_t between_looks = dn_trainer_iterations_per_look(group->trainers[0], scenario->window);
    for (size_t index = 0, iteration = 0; index < dn_scenario_windows(scenario); index++) {
        for (size_t run = 0; run < group->runs; run++) {
            dn_scenario_split(seeds[first_run + run], scenario->window, index, order);
            engine->shift(group, run, index * scenario->step, order);
        }
        for (size_t i = 0; i < scenario->frequency; i++) {
            engine->iterate(group);
            record(group, first_run, iteration++, results);
            if (iteration % between_looks == 0 && interrupted()) return false;
        }
    }
    return !interrupted();
}

dn_status dn_scenario_run(const dn_scenario *scenario, const uint64_t *seeds, size_t runs,
                          int (*interrupted)(void), const dn_scenario_results *results) {
    bool laned = scenario->laned && dn_is_online_backprop(&scenario->trainer);
    const dn_engine *engine = laned ? &dn_engine_laned : &dn_engine_single;
    memset(results->means, 0, runs * sizeof *results->means);
    uint32_t *order = DN_ALLOC(uint32_t, scenario->window);
    dn_status status = order ? DN_OK : DN_NO_MEMORY;
    bool going = status == DN_OK;
    for (size_t first = 0; going && first < runs; first += engine->most_runs) {
        dn_group group = {.scenario = scenario, .runs = dn_min(engine->most_runs, runs - first)};
        status = engine->open(&group);
        for (size_t run = 0; status == DN_OK && run < group.runs; run++)
            status = dn_trainer_create(&scenario->trainer, &scenario->network, seeds[first + run],
                                       &group.trainers[run]);
        going =
            status == DN_OK && traverse(&group, engine, seeds, first, interrupted, order, results);
        engine->close(&group);
        for (size_t run = 0; run < group.runs; run++)
            dn_trainer_free(group.trainers[run]);
    }
    dn_free(order);
    return status;
}
