/* EDDM: Baena-Garcia, del Campo-Avila, Fidalgo, Bifet, Gavalda and Morales-Bueno, "Early drift
 * detection method", 2006.
 *
 * The distance between errors, as its mean plus two standard deviations, is compared with the
 * widest that it has been. */
#include <math.h>

#include "drift/detector.h"

enum { WARM_UP, WARNING, DRIFT };

typedef struct eddm {
    uint64_t rows, errors, distance;
    double mean, squares; /* of the distances, by Welford's method */
    double widest;
    bool warning; /* holds from one error to the next */
} eddm;

static dn_signal update(void *state, const double *settings, double error) {
    eddm *seen = state;
    seen->rows++;
    seen->distance++;
    if (error != 0) {
        double errors = (double)++seen->errors, distance = (double)seen->distance;
        double deviation = distance - seen->mean;
        seen->mean += deviation / errors;
        seen->squares += deviation * (distance - seen->mean);
        seen->distance = 0;

        double reach = seen->mean + (errors > 1 ? 2 * sqrt(seen->squares / (errors - 1)) : 0);
        if (reach > seen->widest) {
            if ((double)seen->rows > settings[WARM_UP]) seen->widest = reach;
        } else if (errors > settings[WARM_UP]) {
            if (reach / seen->widest < settings[DRIFT]) return DN_RISE;
            seen->warning = reach / seen->widest < settings[WARNING];
        }
    }
    return seen->warning ? DN_WARNING : DN_CALM;
}

static void serialise_seen(void *state, dn_state *saved) {
    eddm *seen = state;
    dn_state_u64(saved, "rows", &seen->rows);
    dn_state_u64(saved, "errors", &seen->errors);
    dn_state_u64(saved, "gap", &seen->distance);
    dn_state_doubles(saved, "mean", &seen->mean, 1);
    dn_state_doubles(saved, "squares", &seen->squares, 1);
    dn_state_doubles(saved, "widest", &seen->widest, 1);
    dn_state_bool(saved, "warning", &seen->warning);
}

const dn_detector_kind dn_eddm = {
    .name = "eddm",
    .binary = true,
    .state_size = sizeof(eddm),
    .update = update,
    .serialise = serialise_seen,
};
