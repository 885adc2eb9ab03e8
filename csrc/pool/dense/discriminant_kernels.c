/* All in floats: the ridge keeps the covariance well enough conditioned for them. */
#include "pool/dense/discriminant.h"
#include "pool/quad.h"

#define SHARPNESS 0.5f /* of the softmax: real classes overlap more than normal ones would */
#define UNSEEN -1e30f

DN_INLINE float dot(const float *a, const float *b, size_t count) {
    vec sum = {0};
    for (size_t at = 0; at < count; at += DN_LANES)
        sum += vec_load(a + at) * vec_load(b + at);
    return vec_sum(sum);
}

static void predict(const dn_discriminant *self, const float *levels, float *outputs) {
    const size_t classes = self->part.pool->shape.classes, stride = dn_class_stride(&self->part);
    float largest = UNSEEN, total = 0.0f;
    for (size_t c = 0; c < classes; c++) {
        float score =
            self->biases[c] + dot(self->weights + c * self->stride, levels, self->dimensions);
        score = outputs[c * stride] = self->counts[c] ? SHARPNESS * score : UNSEEN;
        largest = score > largest ? score : largest;
    }
    for (size_t c = 0; c < classes; c++)
        total += outputs[c * stride] = quad_exp(quad_splat(outputs[c * stride] - largest))[0];
    for (size_t c = 0; c < classes; c++)
        outputs[c * stride] *= 1.0f / total;
}

/* What only decays would end among the denormals. */
DN_INLINE vec flushed(vec value) {
    return vec_select(vec_abs(value) > 1e-12f, value, (vec){0});
}

static void follow(dn_discriminant *self, const float *offset, float rate) {
    const size_t dimensions = self->dimensions, stride = self->stride;
    float *row = self->covariance;
    for (size_t i = 0; i < dimensions; i++, row += stride) {
        for (size_t at = 0; at < dimensions; at += DN_LANES) {
            vec old = vec_load(row + at);
            vec_store(row + at, flushed(old + rate * (offset[i] * vec_load(offset + at) - old)));
        }
    }
}

/* Gauss-Jordan elimination in place. A positive definite matrix needs no exchange of rows. */
static void invert(dn_discriminant *self) {
    const size_t dimensions = self->dimensions, stride = self->stride;
    float *const matrix = self->precision;
    memcpy(matrix, self->covariance, dimensions * stride * sizeof *matrix);
    for (size_t i = 0; i < dimensions; i++)
        matrix[i * stride + i] += DN_DISCRIMINANT_RIDGE;

    for (size_t k = 0; k < dimensions; k++) {
        float *const pivot_row = matrix + k * stride, column[DN_DISCRIMINANT_INPUTS];
        const float scale =
            1.0f / (pivot_row[k] > DN_DISCRIMINANT_RIDGE ? pivot_row[k] : DN_DISCRIMINANT_RIDGE);
        for (size_t i = 0; i < dimensions; i++) {
            column[i] = matrix[i * stride + k];
            matrix[i * stride + k] = i == k;
        }
        for (size_t at = 0; at < dimensions; at += DN_LANES) {
            const vec pivot = scale * vec_load(pivot_row + at);
            for (size_t i = 0; i < dimensions; i++)
                vec_store(matrix + i * stride + at,
                          vec_load(matrix + i * stride + at) - column[i] * pivot);
            vec_store(pivot_row + at, pivot);
        }
    }
    /* Only rounding, or a covariance from a damaged file, can lead past the limit. */
    const float limit = 1.0f / DN_DISCRIMINANT_RIDGE;
    for (size_t at = 0; at < dimensions * stride; at += DN_LANES)
        vec_store(matrix + at, vec_clamp(flushed(vec_load(matrix + at)), -limit, limit));
}

static void solve(dn_discriminant *self, size_t class) {
    const size_t dimensions = self->dimensions, stride = self->stride;
    const float *mean = self->means + class * stride;
    float *weights = self->weights + class * stride;
    for (size_t at = 0; at < dimensions; at += DN_LANES) {
        vec sum = {0};
        for (size_t i = 0; i < dimensions; i++)
            sum += mean[i] * vec_load(self->precision + i * stride + at);
        vec_store(weights + at, sum);
    }
    self->biases[class] = -0.5f * dot(weights, mean, dimensions);
}

DN_DEFINE_KERNELS(dn_discriminant_kernels) = {
    .predict = predict, .follow = follow, .invert = invert, .solve = solve};
