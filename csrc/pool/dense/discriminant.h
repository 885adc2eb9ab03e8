/* Linear discriminant analysis of the levels: a mean per class, and one covariance about them.
 *
 * It learns in which directions a class's rows vary, and discounts those. That carries over to
 * classes of which it has seen little, and to rows unlike any that were labelled. */
#ifndef DN_POOL_DISCRIMINANT_H
#define DN_POOL_DISCRIMINANT_H

#include "pool/stages.h"
#include "simd/isa.h"

/* With more inputs it costs much and earns little, so it abstains. */
enum { DN_DISCRIMINANT_INPUTS = 64 };

/* Added to each variance. No entry of the inverse is then larger than 1 / this. */
#define DN_DISCRIMINANT_RIDGE 0.003f

/* Every matrix has rows of `stride` floats, which are 0 past the last dimension. */
typedef struct dn_discriminant {
    dn_part part;
    size_t dimensions, stride;
    size_t rows;       /* that the covariance stands for; it stops growing, so that it forgets */
    float *covariance; /* [dimension] */
    float *precision;  /* [dimension]: the covariance's inverse, as it stood a few rows ago */
    float *means;      /* [class] */
    float *counts;     /* per class, like `rows` */

    /* These follow from the precision and the means. */
    float *weights; /* [class] */
    float *biases;  /* per class */
} dn_discriminant;

typedef struct dn_discriminant_kernels {
    /* `levels` is a row like those of the matrices. Writes outputs[class * class_stride]. */
    void (*predict)(const dn_discriminant *self, const float *levels, float *outputs);
    /* Moves the covariance towards the outer product of `offset` with itself. */
    void (*follow)(dn_discriminant *self, const float *offset, float rate);
    void (*invert)(dn_discriminant *self);
    /* Brings a class's weights and bias up to date. */
    void (*solve)(dn_discriminant *self, size_t class);
} dn_discriminant_kernels;
DN_DECLARE_KERNELS(dn_discriminant_kernels)

#endif
