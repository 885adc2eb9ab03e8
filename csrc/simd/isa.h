/* Choosing among the builds of a kernel file.
 *
 * Every `*_kernels.c` is compiled once per instruction set, and exports one table of functions:
 *
 *     header:       typedef struct dn_foo_kernels { ... } dn_foo_kernels;
 *                   DN_DECLARE_KERNELS(dn_foo_kernels)
 *     kernel file:  DN_DEFINE_KERNELS(dn_foo_kernels) = {.add = add};
 *     caller:       dn_foo_kernels_active()->add(...);
 *
 * Everything else in a kernel file is static. Dispatch per row or window, not per neuron. */
#ifndef DN_ISA_H
#define DN_ISA_H

#include <stdbool.h>

typedef enum dn_isa { DN_ISA_BASELINE, DN_ISA_AVX2, DN_ISA_AVX512, DN_ISA_COUNT } dn_isa;

/* The core's only mutable global. It starts at the baseline. Each module of the binding links a
 * copy of the core, and points this at the one choice, which must be a supported value. */
extern dn_isa *dn_isa_choice;
#define dn_isa_active (*dn_isa_choice)

bool dn_isa_supported(dn_isa isa);
dn_isa dn_isa_best(void);
const char *dn_isa_name(dn_isa isa);

#if defined(__x86_64__)
#define DN_DECLARE_KERNELS(table)                                                                  \
    extern const table table##_baseline, table##_avx2, table##_avx512;                             \
    static inline const table *table##_active(void) {                                              \
        return dn_isa_active == DN_ISA_AVX512 ? &table##_avx512                                    \
               : dn_isa_active == DN_ISA_AVX2 ? &table##_avx2                                      \
                                              : &table##_baseline;                                 \
    }
#else
#define DN_DECLARE_KERNELS(table)                                                                  \
    extern const table table##_baseline;                                                           \
    static inline const table *table##_active(void) {                                              \
        return &table##_baseline;                                                                  \
    }
#endif

#define DN_JOIN_EXPANDED(a, b) a##_##b
#define DN_JOIN(a, b) DN_JOIN_EXPANDED(a, b)
#define DN_DEFINE_KERNELS(table) const table DN_JOIN(table, DN_ISA)

/* What the active build was compiled with; it shows that dispatch reaches the right one. */
typedef struct dn_isa_kernels {
    int lanes;
} dn_isa_kernels;
DN_DECLARE_KERNELS(dn_isa_kernels)

#endif
