/* Roots are taken and standardised as doubles; everything after that is bounded, and a float. */
#include "pool/inputs.h"
#include "simd/dvec.h"

#define MEAN_ROWS 25
#define DEVIATION_ROWS 100
#define LEAST_DEVIATION 0.02f /* or a constant feature's rounding would pass for a signal */
#define SIGNED_SHARE 0.02f    /* of negative values, at which no root is used at all */
#define PRESENCE_SHIFT 2.0f   /* in standard deviations, for an input that is seldom there */

/* Like x near 0, and like its square root far from it. */
DN_INLINE vec compress_tails(vec x) {
    return 2.0f * x / (1.0f + vec_sqrt(1.0f + 2.0f * vec_abs(x)));
}

/* The rate of a mean over at most `memory` rows, the next one included. */
DN_INLINE float rate(const dn_view_statistics *inputs, size_t memory) {
    return 1.0f / (float)dn_min(inputs->rows + 1, memory);
}

static void take_roots(const dn_view_statistics *inputs, const double *raw,
                       dn_inputs_workspace *workspace) {
    const dn_scaler *scaler = &inputs->root_scaler;
    const dvec zero = {0}, one = dvec_splat(1.0);
    for (size_t at = 0; at < scaler->features; at += DN_DOUBLE_LANES) {
        dvec value = dvec_load_some(raw + at, scaler->features - at);
        ivec present = dvec_not_nan(value);
        dvec_store(workspace->roots + at,
                   dvec_select(present, dvec_sqrt(dvec_max(value, zero)), value));
        dvec sign = dvec_select(dvec_less(value, zero), -one, dvec_or_zero(present, one));
        dvec_store_floats(workspace->signs + at, DN_DOUBLE_LANES, sign);
    }
    dn_scale(scaler->centre, scaler->factor, scaler->features, workspace->roots,
             workspace->standard);
}

static void view(const dn_view_statistics *inputs, const double *raw, const float *all_scaled,
                 dn_inputs_workspace *workspace, float *views) {
    const size_t features = inputs->root_scaler.features;
    const vec zero = {0}, one = vec_splat(1.0f);
    const float deviation_rate = rate(inputs, DEVIATION_ROWS);
    take_roots(inputs, raw, workspace);
    for (size_t at = 0; at < features; at += DN_LANES) {
        ivec present = vec_load(workspace->signs + at) != 0.0f;
        vec shift = PRESENCE_SHIFT * vec_load(inputs->missing_share + at);
        vec scaled = vec_load(all_scaled + at), root = vec_load(workspace->standard + at);
        vec linear = vec_min(vec_load(inputs->negative_share + at) * (1.0f / SIGNED_SHARE), one);
        vec standard = vec_select(present, root + linear * (scaled - root), zero);
        vec_store(workspace->standard + at, standard);
        if (!views) continue;

        vec offset = standard - vec_load(inputs->recent_mean + at);
        vec usual =
            1.25f * vec_load(inputs->recent_deviation + at) + deviation_rate * vec_abs(offset);
        vec deviation = offset / (usual + LEAST_DEVIATION);

        vec value = vec_select(present, scaled + shift, zero);
        vec level = vec_select(present, compress_tails(standard + shift), zero);
        deviation = vec_select(present, compress_tails(deviation), zero);
        float *to = views + at * DN_VIEWS;
        for (size_t lane = 0; lane < dn_min(DN_LANES, features - at); lane++, to += DN_VIEWS) {
            to[DN_VIEW_VALUE] = value[lane];
            to[DN_VIEW_DEVIATION] = deviation[lane];
            to[DN_VIEW_LEVEL] = level[lane];
        }
    }
}

/* Rounding at the scale of 2 stops a decay long before it reaches the denormals. */
DN_INLINE void follow(float *mean, ivec where, vec target, float rate) {
    vec old = vec_load(mean);
    vec_store(mean, vec_select(where, (old + rate * (target - old) + 2.0f) - 2.0f, old));
}

static void advance(dn_view_statistics *inputs, const dn_inputs_workspace *workspace) {
    const vec zero = {0}, one = vec_splat(1.0f);
    const float share_rate = rate(inputs, DN_INPUTS_SHARE_ROWS);
    const float mean_rate = rate(inputs, MEAN_ROWS), deviation_rate = rate(inputs, DEVIATION_ROWS);
    for (size_t at = 0; at < inputs->root_scaler.features; at += DN_LANES) {
        vec sign = vec_load(workspace->signs + at), standard = vec_load(workspace->standard + at);
        vec distance = vec_abs(standard - vec_load(inputs->recent_mean + at));
        ivec present = sign != 0.0f;
        follow(inputs->missing_share + at, ~(ivec){0}, vec_select(present, zero, one), share_rate);
        follow(inputs->negative_share + at, present, vec_max(-sign, zero), share_rate);
        follow(inputs->recent_mean + at, present, standard, mean_rate);
        follow(inputs->recent_deviation + at, present, distance, deviation_rate);
    }
    dn_scaler_update(&inputs->root_scaler, workspace->roots);
    inputs->rows = dn_min(inputs->rows + 1, DN_INPUTS_SHARE_ROWS);
}

static void uncache(const float *cached, size_t count, double *values) {
    size_t at = 0;
    for (; at + DN_LANES <= count; at += DN_LANES) {
        const vec x = vec_load(cached + at); /* a float of all ones is NaN */
        const vec input = (vec)(((ivec)x & (x != DN_CACHED_ZERO)) | (x == 0.0f));
        typedef double doubles __attribute__((vector_size(2 * sizeof(vec))));
        const doubles wide = __builtin_convertvector(input, doubles);
        memcpy(values + at, &wide, sizeof wide);
    }
    for (; at < count; at++)
        values[at] = dn_cached_input(cached[at]);
}

DN_DEFINE_KERNELS(dn_inputs_kernels) = {.uncache = uncache, .view = view, .advance = advance};
