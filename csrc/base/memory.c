#define _DEFAULT_SOURCE /* for posix_memalign and anonymous maps */

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <malloc.h>
#include <windows.h>
#else
#include <sys/mman.h>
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

void *dn_alloc_pages(size_t bytes) {
#ifdef _WIN32
    return VirtualAlloc(NULL, dn_max(bytes, 1), MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
#else
    void *memory =
        mmap(NULL, dn_max(bytes, 1), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
#endif
}

void dn_free_pages(void *memory, size_t bytes) {
    if (!memory) return;
#ifdef _WIN32
    (void)bytes;
    VirtualFree(memory, 0, MEM_RELEASE);
#else
    munmap(memory, dn_max(bytes, 1));
#endif
}
