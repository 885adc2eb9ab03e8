#define _POSIX_C_SOURCE 200112L

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <malloc.h>
#endif

enum { ALIGNMENT = DN_MAX_LANES * sizeof(float) };

void *dn_alloc_unset(size_t count, size_t size) {
    if (size && count > DN_MAX_ARRAY_BYTES / size) return NULL;
    /* The size is not rounded up to the alignment: a sanitizer then guards the true end. */
    size_t bytes = dn_max(count * size, 1);
    void *memory;
#ifdef _WIN32
    memory = _aligned_malloc(bytes, ALIGNMENT);
#else
    if (posix_memalign(&memory, ALIGNMENT, bytes)) return NULL;
#endif
    return memory;
}

void *dn_alloc(size_t count, size_t size) {
    void *memory = dn_alloc_unset(count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void dn_free(void *memory) {
#ifdef _WIN32
    _aligned_free(memory);
#else
    free(memory);
#endif
}
