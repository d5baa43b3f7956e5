/* Builds the kernels twice: one lane at a time for any processor, and four at a time for AVX2. */
#include <string.h>

#include "_kernels.h"

#define KERNEL(name) csl_portable_##name
#define KERNEL_NAME "portable"
#define TARGET
#define WIDTH 1
#define lanes int64_t
#define load(address) (*(const int64_t *)(address))
#define store(address, value) (*(int64_t *)(address) = (value))
#define splat(value) ((int64_t)(value))
#define add(a, b) ((a) + (b))
#define sub(a, b) ((a) - (b))
#define both(a, b) ((a) & (b))
#define either(a, b) ((a) | (b))
#define differ(a, b) ((a) ^ (b))
#define left(a, places) ((places) > 63 ? 0 : (int64_t)((uint64_t)(a) << ((places) & 63)))
#define right(a, places) ((places) > 63 ? 0 : (int64_t)((uint64_t)(a) >> ((places) & 63)))
#define above(a, b) (-(int64_t)((a) > (b)))
#define least(a, b) csl_least(a, b)
#define least_lane(a) (a)
#define times(a, b) ((a) * (b))
#define count_times(count, b) ((count) * (b))
#ifdef __aarch64__
#define count_bits(a) __builtin_popcountll(a)
#else
#define count_bits(a) csl_count_bits(a)
#endif

CSL_INLINE int64_t csl_least(int64_t a, int64_t b) { return a < b ? a : b; }

#include "_lane_loops.h"

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>

#define KERNEL(name) csl_avx2_##name
#define KERNEL_NAME "avx2"
#define TARGET __attribute__((target("avx2")))
#define WIDTH 4
#define lanes __m256i
#define load(address) _mm256_loadu_si256((const __m256i *)(address))
#define store(address, value) _mm256_storeu_si256((__m256i *)(address), value)
#define splat(value) _mm256_set1_epi64x(value)
#define add _mm256_add_epi64
#define sub _mm256_sub_epi64
#define both _mm256_and_si256
#define either _mm256_or_si256
#define differ _mm256_xor_si256
#define left(a, places) _mm256_sll_epi64(a, _mm_cvtsi32_si128(places))
#define right(a, places) _mm256_srl_epi64(a, _mm_cvtsi32_si128(places))
#define above _mm256_cmpgt_epi64
#define least csl_avx2_least
#define least_lane csl_avx2_least_lane
#define times csl_avx2_times
#define count_times csl_avx2_count_times
#define count_bits csl_avx2_count_bits

TARGET CSL_INLINE lanes least(lanes a, lanes b) { return _mm256_blendv_epi8(a, b, above(a, b)); }

TARGET CSL_INLINE int64_t least_lane(lanes a) {
    a = least(a, _mm256_permute4x64_epi64(a, 0x4e));
    return _mm256_extract_epi64(least(a, _mm256_shuffle_epi32(a, 0x4e)), 0);
}

/* AVX2 multiplies 32 bits by 32. A count has no high half, which saves one product of three. */
TARGET CSL_INLINE lanes count_times(lanes count, lanes b) {
    const lanes high = _mm256_mul_epu32(count, _mm256_srli_epi64(b, 32));
    return add(_mm256_mul_epu32(count, b), _mm256_slli_epi64(high, 32));
}

TARGET CSL_INLINE lanes times(lanes a, lanes b) {
    const lanes high =
        add(_mm256_mul_epu32(a, _mm256_srli_epi64(b, 32)), _mm256_mul_epu32(_mm256_srli_epi64(a, 32), b));
    return add(_mm256_mul_epu32(a, b), _mm256_slli_epi64(high, 32));
}

/* Looks up each half byte's count in a table of sixteen, and adds the bytes of each lane. */
TARGET CSL_INLINE lanes count_bits(lanes a) {
    const lanes table = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const lanes half = _mm256_set1_epi8(15);
    const lanes low = _mm256_shuffle_epi8(table, both(a, half));
    const lanes high = _mm256_shuffle_epi8(table, both(_mm256_srli_epi16(a, 4), half));
    return _mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256());
}

#include "_lane_loops.h"

static const csl_kernels *csl_fastest_kernels(void) {
    return __builtin_cpu_supports("avx2") ? &csl_avx2_kernels : &csl_portable_kernels;
}
#else
static const csl_kernels *csl_fastest_kernels(void) { return &csl_portable_kernels; }
#endif
