cimport cython
from libc.stdint cimport int64_t

from . cimport _atomic as atomic
from ._bitset cimport equal
from ._pool cimport Pool
from ._types cimport Cost, Word


cdef extern from "_platform.h" nogil:
    void prefetch "csl_prefetch"(const void* address)


# A bucket is WAYS entries and then their keys, so that with keys of one word it is one cache line.
# An entry is a bound shifted past two flags, or 0 if it is empty.
cdef enum:
    WAYS = 4
    LOCKED = 1     # On a bucket's first entry only.
    EXACT = 2
    FLAG_BITS = 2
    N_BUSY = 4096


@cython.final
cdef class Cache:
    cdef Pool pool
    cdef void* memory
    cdef int64_t* buckets
    cdef Word n_buckets
    cdef Py_ssize_t key_words
    cdef bint shared           # Whether threads must lock the buckets.
    cdef bint may_grow
    cdef int64_t n_filled
    cdef int64_t* busy         # By hash, how many threads are searching such a state. Only a hint.

    cdef bint allocate(self, size_t n_bytes) noexcept nogil
    cdef bint is_crowded(self) noexcept nogil
    cdef void grow(self) noexcept nogil
    cdef bint shrink(self) noexcept nogil


cdef inline int64_t* bucket_of(Cache cache, Word hashed) noexcept nogil:
    return cache.buckets + ((hashed >> 32) * cache.n_buckets >> 32) * WAYS * (1 + cache.key_words)


cdef inline int64_t acquire(Cache cache, int64_t* bucket) noexcept nogil:
    """Lock the bucket, and return its first entry."""
    cdef int64_t first
    if not cache.shared:
        return bucket[0]
    while True:
        first = atomic.load(bucket) & ~<int64_t>LOCKED
        if atomic.replace(bucket, first, first | LOCKED):
            return first


cdef inline int64_t look_up(Cache cache, const Word* key, Word hashed) noexcept nogil:
    cdef int64_t* bucket = bucket_of(cache, hashed)
    cdef int64_t first = acquire(cache, bucket), found
    cdef const Word* keys = <Word*>bucket + WAYS
    cdef int way
    if cache.key_words == 1:  # Without a branch, which could not be predicted.
        found = first & -<int64_t>(keys[0] == key[0])
        for way in range(1, WAYS):
            found |= bucket[way] & -<int64_t>(keys[way] == key[0])
    else:
        found = first if equal(keys, key, cache.key_words) else 0
        for way in range(1, WAYS):
            if equal(keys + way * cache.key_words, key, cache.key_words):
                found |= bucket[way]
    if cache.shared:
        atomic.store(bucket, first)
    return found


cdef inline bint store(Cache cache, const Word* key, Word hashed, int64_t entry) noexcept nogil:
    """Return whether an empty entry was filled. A full bucket gives up its least bound: a small state's."""
    cdef int64_t* bucket = bucket_of(cache, hashed)
    cdef int64_t first = acquire(cache, bucket), old = first
    cdef Word* keys = <Word*>bucket + WAYS
    cdef Py_ssize_t way, place = 0, i
    for way in range(WAYS):
        if equal(keys + way * cache.key_words, key, cache.key_words):
            place, old = way, bucket[way] if way else first
            entry = max(entry, old)
            break
        if way and bucket[way] < old:
            place, old = way, bucket[way]
    for i in range(cache.key_words):
        keys[place * cache.key_words + i] = key[i]
    if place:
        bucket[place] = entry
    atomic.store(bucket, first if place else entry)
    return old == 0


cdef inline int64_t entry_for(Cost lower, Cost upper) noexcept nogil:
    return lower << FLAG_BITS | (EXACT if lower == upper else 0)


cdef inline int64_t* busy_count(Cache cache, Word hashed) noexcept nogil:
    return &cache.busy[(hashed >> 32) % N_BUSY]
