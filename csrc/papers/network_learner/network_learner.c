#include "papers/network_learner/network_learner.h"

#include <math.h>
#include <string.h>

#include "papers/network_learner/target_scale.h"
#include "papers/network_learner/temperature.h"

/* Early on, the window shifts sooner than `step`: whenever the rows grow by 1 / EARLY_GROWTH. */
#define EARLY_GROWTH 8

/* The least weight of a row, relative to the heaviest. It keeps denormal numbers out. */
#define LEAST_WEIGHT 1e-12f

/* With three or more classes, a saturated output would claim a late class's rows for good. See
 * dn_objective. Two classes share one output, which did not get stuck in this way. */
#define SATURATION_SLOPE 0.05f

/* When a class is added, every hidden unit may already be saturated on the old boundaries. The
 * penalty is raised to at least this for a few windows, which frees some for the new boundary. */
#define LOOSENING_PENALTY 5e-4
#define LOOSENING_WINDOWS 3

/* A regressor's expected error follows about the last 1 / ERROR_GAIN rows, and stays above 0. */
#define ERROR_GAIN 0.02
#define LEAST_ERROR 1e-6

/* Everything that is reallocated when a feature or a class is added. */
typedef struct parts {
    dn_arena arena;
    dn_network network;
    dn_window window;
    dn_objective *objective;
    dn_trainer *trainer;
    double *scaling;        /* the objective's: a centre per input, then a factor per input */
    double *served_scaling; /* the same for `served` */
    float *served;          /* the last finished weights, from which predictions come */
    float *work;            /* scratch for learning; a prediction uses the row's workspace */
} parts;

typedef struct network_learner {
    dn_learner learner;
    dn_network_learner_settings settings;
    parts now;
    dn_temperature calibration;              /* a classifier's */
    dn_target_scale targets, served_targets; /* a regressor's, like the inputs' two scalings */
    double error;  /* a regressor's recent absolute error, in standard deviations of the target */
    uint64_t rows; /* ever learned */
    size_t until_shift; /* rows, at least 1 */
    size_t loosening;   /* rows for which LOOSENING_PENALTY still holds */
    size_t owed;        /* the trainer's slices still to do for the last shift */
} network_learner;

/* Adding an input copies the whole window. So past 64 features, the network has up to an eighth
 * more inputs than it needs. The spare ones are always missing, and do not affect a prediction. */
static dn_network network_for(const network_learner *model, size_t features, size_t classes) {
    size_t unit = 1;
    while (features > 64 && 16 * unit <= features)
        unit *= 2;
    size_t inputs = (features + unit - 1) / unit * unit, hidden = model->settings.hidden;
    return model->settings.task == DN_REGRESS ? dn_network_for_regression(inputs, hidden)
                                              : dn_network_for(inputs, hidden, classes);
}

static dn_status create_workspace(const dn_learner *learner, dn_shape shape, void **space) {
    const network_learner *model = (const network_learner *)learner;
    dn_network network = network_for(model, shape.features, shape.classes);
    *space = DN_ALLOC(float, dn_network_scratch(&network));
    return *space ? DN_OK : DN_NO_MEMORY;
}

static double bytes(const dn_learner *learner, dn_shape shape) {
    const network_learner *model = (const network_learner *)learner;
    const dn_trainer_needs *needs = &model->now.trainer->needs;
    dn_network network = network_for(model, shape.features, shape.classes);
    double cells = (double)(model->settings.window + DN_BLOCK) * (double)(network.inputs + 3);
    double vectors = (double)(needs->points + needs->steps + needs->scratch + 4);
    return cells * (sizeof(double) + sizeof(float)) +
           vectors * (double)dn_padded(dn_network_size(&network)) * sizeof(float);
}

static dn_objective *create_objective(const network_learner *model, dn_arena *arena,
                                      const dn_network *network, size_t rows) {
    double penalty = model->settings.penalty / (double)network->outputs;
    dn_objective *objective = dn_objective_create(arena, network, rows, penalty);
    if (objective && network->outputs > 1) objective->saturation_slope = SATURATION_SLOPE;
    return objective;
}

/* The window is a copy of the model's. All else is new. */
static parts create_parts(const network_learner *model, dn_network network,
                          const dn_trainer_spec *trainer, uint64_t seed) {
    parts own = {.network = network};
    size_t rows = model->settings.window;
    own.window = dn_window_widened(&own.arena, &model->now.window, rows, network.inputs);
    own.objective = create_objective(model, &own.arena, &network, rows);
    own.trainer = dn_trainer_create(&own.arena, trainer, &network, seed);
    own.scaling = DN_NEW(&own.arena, double, 2 * network.inputs);
    own.served_scaling = DN_NEW(&own.arena, double, 2 * network.inputs);
    own.served = DN_NEW(&own.arena, float, dn_network_size(&network));
    own.work = DN_NEW(&own.arena, float, dn_network_scratch(&network));
    return own;
}

static void widen_scaling(const double *scaling, size_t inputs, size_t wider, double *widened) {
    memcpy(widened, scaling, inputs * sizeof *scaling);
    memcpy(widened + wider, scaling + inputs, inputs * sizeof *scaling);
}

static dn_status grow(dn_learner *learner, dn_shape shape) {
    network_learner *model = (network_learner *)learner;
    parts *old = &model->now;
    dn_network network = network_for(model, shape.features, shape.classes);
    if (network.inputs == old->network.inputs && network.outputs == old->network.outputs)
        return DN_OK;

    parts next = create_parts(model, network, &old->trainer->spec, old->trainer->random.state);
    if (next.arena.status) return dn_arena_release(&next.arena);
    dn_trainer_take_over(next.trainer, old->trainer);
    dn_objective_copy(next.objective, old->objective);
    widen_scaling(old->scaling, old->network.inputs, network.inputs, next.scaling);
    widen_scaling(old->served_scaling, old->network.inputs, network.inputs, next.served_scaling);
    dn_network_mute(&network, next.served);
    dn_network_widen(&old->network, &network, old->served, next.served);
    if (network.outputs > old->network.outputs && model->settings.penalty > 0.0)
        model->loosening = LOOSENING_WINDOWS * model->settings.window;
    dn_arena_release(&old->arena);
    *old = next;
    return DN_OK;
}

/* Writes a row's inputs to the start of `work`. The spare inputs stay 0. */
static float *scaled(const network_learner *model, const double *scaling, const double *raw,
                     float *work) {
    dn_scale(scaling, scaling + model->now.network.inputs, model->learner.features, raw, work);
    return work;
}

static const float *served_probabilities(const network_learner *model, const double *raw,
                                         float *work) {
    const parts *own = &model->now;
    scaled(model, own->served_scaling, raw, work);
    return dn_network_probabilities(&own->network, own->served, work);
}

static double served_value(const network_learner *model, const double *raw, float *work) {
    const parts *own = &model->now;
    scaled(model, own->served_scaling, raw, work);
    return dn_target_restored(model->served_targets,
                              *dn_network_outputs(&own->network, own->served, work));
}

static void predict(dn_learner *learner, dn_row *row, double *prediction) {
    const network_learner *model = (const network_learner *)learner;
    if (learner->task == DN_REGRESS) {
        prediction[DN_PREDICTED_VALUE] = served_value(model, row->raw, row->workspace);
        prediction[DN_PREDICTED_SCALE] = model->error * model->served_targets.deviation;
        return;
    }
    dn_temperature_apply(&model->calibration, served_probabilities(model, row->raw, row->workspace),
                         learner->classes, prediction);
}

static void follow_error(network_learner *model, const double *raw, double value) {
    double deviation = model->served_targets.deviation;
    if (deviation == 0.0) return;
    double error = fabs(value - served_value(model, raw, model->now.work)) / deviation;
    model->error += ERROR_GAIN * (fmin(error, DN_STANDARD_LIMIT) - model->error);
    model->error = fmax(model->error, LEAST_ERROR);
}

/* Copies the scaler as it stands, and fills the objective with these rows, scaled by that copy. */
static void fill_objective(network_learner *model, const dn_examples *data,
                           dn_objective *objective) {
    parts *own = &model->now;
    const dn_scaler *scaler = model->learner.scaler;
    for (size_t i = 0; i < model->learner.features; i++) {
        own->scaling[i] = scaler->centre[i];
        own->scaling[own->network.inputs + i] = scaler->factor[i];
    }
    bool numeric = model->learner.task == DN_REGRESS;
    if (numeric) model->targets = dn_target_scale_of(data->values, data->weights, data->count);
    float heaviest = 0.0f;
    for (size_t row = 0; row < data->count; row++)
        heaviest = data->weights[row] > heaviest ? data->weights[row] : heaviest;
    dn_objective_clear(objective);
    for (size_t row = 0; row < data->count; row++) {
        if (data->weights[row] == 0.0f) continue;
        float weight = data->weights[row] / heaviest;
        float target = numeric ? dn_target_standardised(model->targets, data->values[row])
                               : (float)data->labels[row];
        dn_objective_add(objective,
                         scaled(model, own->scaling, data->rows + row * data->stride, own->work),
                         target, weight > LEAST_WEIGHT ? weight : LEAST_WEIGHT);
    }
}

static size_t rows_until_shift(const network_learner *model) {
    uint64_t early = 1 + model->rows / EARLY_GROWTH;
    return early < model->settings.step ? (size_t)early : model->settings.step;
}

static void shift(network_learner *model) {
    parts *own = &model->now;
    dn_examples rows = dn_window_rows(&own->window, &model->learner, 0, own->window.rows);
    fill_objective(model, &rows, own->objective);
    double penalty = fmax(model->settings.penalty, model->loosening ? LOOSENING_PENALTY : 0.0);
    own->objective->penalty = penalty / (double)own->network.outputs;
    dn_trainer_notify(own->trainer);
    model->owed = dn_trainer_owed(own->trainer, own->objective, model->settings.iterations);
    model->until_shift = rows_until_shift(model);
}

static void publish(network_learner *model) {
    parts *own = &model->now;
    model->served_targets = model->targets;
    memcpy(own->served, own->trainer->best, own->trainer->size * sizeof *own->served);
    memcpy(own->served_scaling, own->scaling, 2 * own->network.inputs * sizeof *own->scaling);
}

static void learn(dn_learner *learner, const dn_row *row, dn_target target, bool fresh) {
    (void)fresh;
    network_learner *model = (network_learner *)learner;
    parts *own = &model->now;
    if (learner->task == DN_REGRESS)
        follow_error(model, row->raw, target.value);
    else
        dn_temperature_update(&model->calibration, served_probabilities(model, row->raw, own->work),
                              learner->classes, target.label, target.weight);
    dn_window_add(&own->window, row->raw, learner->features, target);
    model->rows++;
    model->loosening -= model->loosening > 0;
    if (--model->until_shift == 0) shift(model);
    if (model->owed == 0) return;

    size_t slices = (model->owed + model->until_shift - 1) / model->until_shift;
    dn_trainer_advance(own->trainer, own->objective, slices);
    model->owed -= slices;
    if (model->owed == 0) publish(model);
}

static void serialise(dn_learner *learner, dn_state *state) {
    network_learner *model = (network_learner *)learner;
    parts *own = &model->now;
    dn_state_enter(state, "history");
    dn_window *window = &own->window;
    dn_state_count(state, "rows", &window->rows, window->capacity);
    dn_state_count(state, "next", &window->next, window->capacity - 1);
    dn_state_require(state, window->rows == window->capacity || window->rows == window->next);
    dn_window_serialise(window, learner, window->width, state);
    dn_state_leave(state);
    dn_state_enter(state, "objective");
    dn_objective_serialise(own->objective, state);
    dn_state_leave(state);
    dn_state_enter(state, "trainer");
    dn_trainer_serialise(own->trainer, state);
    dn_state_leave(state);
    dn_state_doubles(state, "scaling", own->scaling, 2 * own->network.inputs);
    dn_state_doubles(state, "served_scaling", own->served_scaling, 2 * own->network.inputs);
    dn_state_floats(state, "served_weights", own->served, own->trainer->size);
    if (learner->task == DN_REGRESS) {
        dn_target_scale_serialise(&model->targets, "targets", state);
        dn_target_scale_serialise(&model->served_targets, "served_targets", state);
        dn_state_doubles(state, "error", &model->error, 1);
        dn_state_require(state,
                         model->error >= LEAST_ERROR && model->error <= 2 * DN_STANDARD_LIMIT);
    } else {
        dn_state_enter(state, "calibration");
        dn_temperature_serialise(&model->calibration, state);
        dn_state_leave(state);
    }
    dn_state_u64(state, "rows", &model->rows);
    dn_state_count(state, "loosening", &model->loosening,
                   LOOSENING_WINDOWS * model->settings.window);
    dn_state_count(state, "until_shift", &model->until_shift, model->settings.step);

    size_t slices = own->trainer->spec.kind->slices(own->trainer, own->objective);
    dn_state_count(state, "owed_slices", &model->owed, (model->settings.iterations + 1) * slices);
    dn_state_require(state, model->until_shift > 0);
    dn_state_require(state, model->owed == 0 ||
                                (own->objective->rows > 0 && own->trainer->slice < slices));
}

static void destroy(dn_learner *learner) {
    dn_arena_release(&((network_learner *)learner)->now.arena);
    dn_free(learner);
}

static const dn_learner_methods METHODS = {
    .bytes = bytes,
    .grow = grow,
    .create_workspace = create_workspace,
    .destroy_workspace = dn_free,
    .predict = predict,
    .learn = learn,
    .serialise = serialise,
    .destroy = destroy,
};

dn_status dn_network_learner_create(const dn_network_learner_settings *settings,
                                    const dn_trainer_spec *trainer, dn_learner **learner) {
    network_learner *model = DN_ALLOC(network_learner, 1);
    if (!model) return DN_NO_MEMORY;
    model->learner = (dn_learner){.methods = &METHODS, .task = settings->task};
    model->settings = *settings;
    model->calibration = DN_UNCALIBRATED;
    model->error = 1.0;
    model->until_shift = 1;
    model->now = create_parts(model, network_for(model, 0, 0), trainer, settings->seed);
    dn_status status = model->now.arena.status;
    if (status) destroy(&model->learner);
    *learner = status ? NULL : &model->learner;
    return status;
}

const dn_network *dn_network_learner_network(const dn_learner *learner) {
    return &((const network_learner *)learner)->now.network;
}

dn_status dn_network_learner_fit(dn_learner *learner, const dn_examples *data, size_t iterations,
                                 const dn_thread_pool *threads, int (*interrupted)(void)) {
    network_learner *model = (network_learner *)learner;
    parts *own = &model->now;
    dn_arena arena = {0};
    dn_objective *objective = create_objective(model, &arena, &own->network, data->count);
    if (arena.status) return dn_arena_release(&arena);
    objective->threads = threads;
    fill_objective(model, data, objective);
    size_t between_looks = dn_trainer_iterations_per_look(own->trainer, data->count);
    for (size_t done = 0; done < iterations && !interrupted(); done += between_looks)
        dn_trainer_run(own->trainer, objective, dn_min(between_looks, iterations - done));
    dn_arena_release(&arena);
    publish(model);

    for (size_t row = 0; row < data->count; row++) {
        if (data->weights[row] == 0.0f) continue;
        dn_target target = {data->values[row], data->labels[row], data->weights[row]};
        dn_window_add(&own->window, data->rows + row * data->stride, data->features, target);
        model->rows++;
    }
    model->until_shift = rows_until_shift(model);
    model->loosening = 0;
    return DN_OK;
}
