#include "simd/isa.h"

dn_isa *dn_isa_choice = &(dn_isa){DN_ISA_BASELINE};

#if defined(__x86_64__)
#include <cpuid.h>

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* cpuid and xgetbv directly, since __builtin_cpu_supports does not link under clang-cl. */
dn_isa dn_isa_best(void) {
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) ||
        !has_all(ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_POPCNT))
        return DN_ISA_BASELINE;

    /* The operating system must also save the wide registers when it switches threads. */
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xE6 };
    unsigned saved_registers;
    __asm__("xgetbv" : "=a"(saved_registers), "=d"(edx) : "c"(0));

    if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !has_all(ebx, bit_AVX2) ||
        !has_all(saved_registers, SAVES_YMM))
        return DN_ISA_BASELINE;
    bool avx512 = has_all(ebx, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL) &&
                  has_all(saved_registers, SAVES_ZMM);
    return avx512 ? DN_ISA_AVX512 : DN_ISA_AVX2;
}
#define BASELINE_NAME "sse2"

#else
dn_isa dn_isa_best(void) {
    return DN_ISA_BASELINE;
}
#if defined(__ARM_NEON)
#define BASELINE_NAME "neon"
#else
#define BASELINE_NAME "generic"
#endif
#endif

bool dn_isa_supported(dn_isa isa) {
    return isa <= dn_isa_best();
}

const char *dn_isa_name(dn_isa isa) {
    static const char *const names[DN_ISA_COUNT] = {BASELINE_NAME, "avx2", "avx512"};
    return names[isa];
}
