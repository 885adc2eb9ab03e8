/* Nearly every value lies within its column's safe range, and costs a few comparisons. */
#include "base/memory.h"
#include "model/row.h"
#include "row/screen.h"
#include "simd/dvec.h"

/* One bit for each lane of doubles in which the mask holds. */
DN_INLINE unsigned lanes_of(ivec mask) {
#if DN_LANES == 16
    return _mm512_test_epi64_mask((__m512i)mask, (__m512i)mask);
#elif defined(__x86_64__)
    return (unsigned)DN_X86(movemask_pd)((dvec)mask);
#else
    return (unsigned)(mask[0] & 1) | (unsigned)(mask[2] & 2);
#endif
}

DN_INLINE dvec usable(const double *given, size_t count) {
    dvec value = dvec_load_some(given, count);
    return dvec_select((ivec)(dvec_abs(value) <= DN_RAW_LIMIT), value, dvec_splat(NAN));
}

DN_INLINE unsigned lanes_to_check(const dn_screen *screen, size_t at, dvec value) {
    dvec low = dvec_load(screen->safe_low + at), high = dvec_load(screen->safe_high + at);
    ivec safe = (dvec_less(low, value) & dvec_less(value, high)) | (ivec)(value == low) |
                (ivec)(value == high);
    return lanes_of(dvec_not_nan(value) & ~safe);
}

static void apply(const dn_screen *screen, size_t features, const double *given, double *raw) {
    for (size_t at = 0; at < features; at += DN_DOUBLE_LANES) {
        dvec value = usable(given + at, features - at);
        if (features - at >= DN_DOUBLE_LANES) {
            dvec_store(raw + at, value);
        } else {
#if DN_LANES == 16
            _mm512_mask_storeu_pd(raw + at, (__mmask8)((1u << (features - at)) - 1), value);
#else
            for (size_t lane = 0; lane < DN_DOUBLE_LANES - 1; lane++)
                if (lane < features - at) raw[at + lane] = value[lane];
#endif
        }
        for (unsigned lanes = lanes_to_check(screen, at, value); lanes; lanes &= lanes - 1) {
            size_t feature = at + (size_t)__builtin_ctz(lanes);
            raw[feature] = dn_screen_judge(screen, feature, given[feature]);
        }
    }
}

static void update(dn_screen *screen, dn_scaler *scaler, const double *given) {
    const dvec zero = {0};
    for (size_t at = 0; at < screen->features; at += DN_DOUBLE_LANES) {
        dvec value = usable(given + at, screen->features - at);
        dvec_store(screen->measured + at, value);
        for (unsigned lanes = lanes_to_check(screen, at, value); lanes; lanes &= lanes - 1) {
            size_t feature = at + (size_t)__builtin_ctz(lanes);
            screen->measured[feature] = dn_screen_note(screen, scaler, feature, given[feature]);
        }

        dvec step = dvec_abs(dvec_load(screen->measured + at) - dvec_load(scaler->latest + at));
        ivec moved = dvec_less(zero, step) & dvec_less(zero, dvec_load(scaler->count + at));
        dvec steps = dvec_load(screen->block_steps + at) + dvec_or_zero(moved, dvec_splat(1.0));
        dvec_store(screen->block_steps + at, steps);
        dvec_store(screen->block_sum + at,
                   dvec_load(screen->block_sum + at) + dvec_or_zero(moved, step));
        ivec ended = dvec_less(dvec_splat(DN_SCREEN_BLOCK_STEPS - 0.5), steps);
        for (unsigned lanes = lanes_of(ended); lanes; lanes &= lanes - 1)
            dn_screen_end_block(screen, scaler, at + (size_t)__builtin_ctz(lanes));
    }
}

DN_DEFINE_KERNELS(dn_screen_kernels) = {.apply = apply, .update = update};
