/* A test of whether labels of one kind come sooner than others, which biases a fast learner.
 * It only serves a warning, and is not saved. */
#ifndef DN_DELAYS_H
#define DN_DELAYS_H

#include <stdbool.h>
#include <stddef.h>

enum { DN_DELAY_GROUPS = 4 };

/* Zeroed, it is valid. */
typedef struct dn_delays {
    size_t labels;
    double count[DN_DELAY_GROUPS], sum[DN_DELAY_GROUPS], squares[DN_DELAY_GROUPS];
    bool depend_on_label; /* once set, it stays */
} dn_delays;

/* `delay` is in seconds or in rows. */
void dn_delays_add(dn_delays *delays, size_t group, double delay);

#endif
