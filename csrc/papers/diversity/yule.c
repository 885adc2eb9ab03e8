#include "papers/diversity/yule.h"

#include "base/memory.h"

size_t dn_yule_words(size_t models, size_t rows) {
    return dn_padded(models) * dn_yule_lines(rows);
}

void dn_yule_q(uint32_t *packed, const uint8_t *correct, size_t models, size_t rows, float *q) {
    const dn_yule_kernels *kernels = dn_yule_kernels_active();
    for (size_t model = 0; model < models; model++) {
        size_t lane = model % DN_MAX_LANES;
        kernels->pack(correct + model * rows, rows,
                      packed + (model - lane) * dn_yule_lines(rows) + lane);
    }
    kernels->fill(packed, models, rows, q);
}
