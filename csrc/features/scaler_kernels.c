/* Statistics are doubles: a float cannot tell apart two time stamps a minute from each other. */
#include "features/scaler.h"
#include "simd/dvec.h"

#define MEMORY_ROWS 2000.0
#define REACH 8.0 /* in spreads: the most that one value counts for */

/* A value is strange if it lies far out, or if its step from the one before is many times longer
 * or shorter than usual. A repeated value is no evidence either way, which spares constant, sparse
 * and one-hot columns. */
#define FAR_SPREADS 6.0
#define STEP_RATIO 16.0
#define STEP_RATE (1.0 / 256)
#define STRANGE_RUN 32.0
#define FORGIVEN_PER_ORDINARY_VALUE 8.0

/* Nothing clips a column's first change, so it may have been an outlier and the way back. Among the
 * first steps, a single one that is many times shorter shows that. */
#define PROVISIONAL_STEPS 4.0

/* Anything smaller is taken for 0, which keeps denormals out of decaying statistics. */
#define NEGLIGIBLE 1e-100
#define NEGLIGIBLE_SCALED 1e-6

DN_INLINE dvec flushed(dvec value, double negligible) {
    return dvec_or_zero(dvec_less(dvec_splat(negligible), dvec_abs(value)), value);
}

/* Follows the steps of the columns from `at`, and says which of them start afresh. */
DN_INLINE ivec watch_steps(dn_scaler *scaler, size_t at, dvec value, dvec spreads_out) {
    const dvec zero = {0};
    dvec latest = dvec_load(scaler->latest + at), usual = dvec_load(scaler->usual_step + at);
    dvec step = dvec_abs(value - latest), run = dvec_load(scaler->strangeness + at);
    ivec moved =
        dvec_less(dvec_splat(NEGLIGIBLE), step) & dvec_less(zero, dvec_load(scaler->count + at));
    ivec far_shorter = dvec_less(STEP_RATIO * step, usual);
    ivec strange = dvec_less(dvec_splat(FAR_SPREADS), spreads_out) |
                   dvec_less(STEP_RATIO * usual, step) | far_shorter;
    dvec next_run = dvec_select(strange, run + 1.0, run - FORGIVEN_PER_ORDINARY_VALUE);
    run = dvec_select(moved, dvec_max(next_run, zero), run);

    dvec followed = usual + STEP_RATE * (dvec_min(step, STEP_RATIO * usual) - usual);
    usual = dvec_select(moved, dvec_select(dvec_less(zero, usual), followed, step), usual);

    dvec steps = dvec_load(scaler->steps + at);
    ivec provisional = dvec_less(steps, dvec_splat(PROVISIONAL_STEPS));
    steps += dvec_or_zero(moved & provisional, dvec_splat(1.0));

    ivec afresh =
        moved & (dvec_less(dvec_splat(STRANGE_RUN - 0.5), run) | (provisional & far_shorter));
    dvec_store(scaler->steps + at, dvec_or_zero(~afresh, steps));
    dvec_store(scaler->latest + at, dvec_select(dvec_not_nan(value), value, latest));
    dvec_store(scaler->usual_step + at, dvec_or_zero(~afresh, usual));
    dvec_store(scaler->strangeness + at, dvec_or_zero(~afresh, run));
    return afresh;
}

static void update(dn_scaler *scaler, const double *raw) {
    const dvec one = dvec_splat(1.0);
    for (size_t at = 0; at < scaler->features; at += DN_DOUBLE_LANES) {
        dvec value = dvec_load_some(raw + at, scaler->features - at);
        dvec centre = dvec_load(scaler->centre + at), variance = dvec_load(scaler->variance + at);
        dvec factor = dvec_load(scaler->factor + at);
        ivec present = dvec_not_nan(value);
        dvec offset = dvec_or_zero(present, flushed(value - centre, NEGLIGIBLE));
        dvec spreads_out = dvec_abs(offset) * factor;
        ivec afresh = watch_steps(scaler, at, value, spreads_out);

        dvec count = dvec_or_zero(~afresh, dvec_load(scaler->count + at));
        count = dvec_min(count + dvec_or_zero(present, one), dvec_splat(MEMORY_ROWS));
        dvec rate = dvec_or_zero(present, one / dvec_max(count, one));
        dvec reach = REACH * variance * factor;
        offset = dvec_select(dvec_less(dvec_splat(REACH), spreads_out),
                             dvec_min(dvec_max(offset, -reach), reach), offset);
        centre = dvec_select(afresh, value, centre + rate * offset);
        variance = (1.0 - rate) * (variance + rate * offset * offset);

        const dvec least = dvec_splat(NEGLIGIBLE * NEGLIGIBLE);
        ivec varies = dvec_less(least, variance);
        factor = one / dvec_sqrt(dvec_max(variance, least));
        dvec_store(scaler->centre + at, centre);
        dvec_store(scaler->variance + at, dvec_or_zero(varies, variance));
        dvec_store(scaler->factor + at, dvec_or_zero(varies, factor));
        dvec_store(scaler->count + at, count);
    }
}

static void scale(const double *centre, const double *factor, size_t features, const double *raw,
                  float *scaled) {
    const dvec limit = dvec_splat(DN_SCALED_LIMIT);
    for (size_t at = 0; at < features; at += DN_DOUBLE_LANES) {
        size_t left = features - at;
        dvec value = (dvec_load_some(raw + at, left) - dvec_load_some(centre + at, left)) *
                     dvec_load_some(factor + at, left);
        value = flushed(value, NEGLIGIBLE_SCALED); /* NaN too */
        dvec_store_floats(scaled + at, left, dvec_min(dvec_max(value, -limit), limit));
    }
}

DN_DEFINE_KERNELS(dn_scaler_kernels) = {.update = update, .scale = scale};
