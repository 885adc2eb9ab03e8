#include "simd/isa.h"
#include "simd/vec.h"

DN_DEFINE_KERNELS(dn_isa_kernels) = {.lanes = DN_LANES};
