/* DDM: Gama, Medas, Castillo and Rodrigues, "Learning with drift detection", 2004.
 *
 * The error rate so far is compared with the lowest that it has been, in standard errors. */
#include <math.h>

#include "drift/detector.h"

enum { WARM_UP, WARNING, DRIFT };

typedef struct ddm {
    uint64_t rows, errors;
    bool has_lowest;
    double lowest_rate, lowest_deviation; /* from when their sum was least */
} ddm;

static dn_signal update(void *state, const double *settings, double error) {
    ddm *seen = state;
    seen->errors += error != 0;
    double rows = (double)++seen->rows;
    if (rows <= settings[WARM_UP]) return DN_CALM;

    double rate = (double)seen->errors / rows, deviation = sqrt(rate * (1 - rate) / rows);
    double level = rate + deviation;
    if (!seen->has_lowest || level <= seen->lowest_rate + seen->lowest_deviation) {
        seen->has_lowest = true;
        seen->lowest_rate = rate;
        seen->lowest_deviation = deviation;
    }
    if (level > seen->lowest_rate + settings[DRIFT] * seen->lowest_deviation) return DN_RISE;
    if (level > seen->lowest_rate + settings[WARNING] * seen->lowest_deviation) return DN_WARNING;
    return DN_CALM;
}

static void serialise_seen(void *state, dn_state *saved) {
    ddm *seen = state;
    dn_state_u64(saved, "rows", &seen->rows);
    dn_state_u64(saved, "errors", &seen->errors);
    dn_state_bool(saved, "has_lowest", &seen->has_lowest);
    dn_state_doubles(saved, "lowest_rate", &seen->lowest_rate, 1);
    dn_state_doubles(saved, "lowest_spread", &seen->lowest_deviation, 1);
    dn_state_require(saved, seen->errors <= seen->rows);
}

const dn_detector_kind dn_ddm = {
    .name = "ddm",
    .binary = true,
    .state_size = sizeof(ddm),
    .update = update,
    .serialise = serialise_seen,
};
