// The PGSE map; pgse_map.py is the twin and has the formulas. Every window is computed whole.

#include "limits.cuh"
#include "reduce.cuh"
#include "windows.cuh"

constexpr float EPSILON = 1e-6f, ENTROPY_GAIN = 5.0f;
constexpr int SHARED_FLOATS = 5120;  // four copies of a span of 1,280; cuda_encoders.py has the same number

// Summing distances from one sample keeps a large level from rounding small changes away.
__device__ float segment_mean(const float* u, int segment) {
    const float anchor = tame(u[0]);
    float total = 0.0f;
    for (int t = 0; t < segment; ++t) total += tame(u[t]) - anchor;
    return anchor + total / segment;
}

// out = asinh(m - median m). A value with at most r values below it is at most the r-th.
__device__ void centre(const float* m, int count, float* out) {
    float lower = -2 * LIMIT, upper = -2 * LIMIT;
    for (int j = threadIdx.x; j < count; j += THREADS) {
        int rank = 0;
        for (int i = 0; i < count; ++i) rank += m[i] < m[j];
        if (rank <= (count - 1) / 2) lower = fmaxf(lower, m[j]);
        if (rank <= count / 2) upper = fmaxf(upper, m[j]);
    }
    lower = reduce(lower, Max());
    upper = reduce(upper, Max());
    for (int j = threadIdx.x; j < count; j += THREADS) {
        out[j] = asinhf(((m[j] - lower) + (m[j] - upper)) * 0.5f);
    }
}

// p, scales x segments. `work` holds the dilation and erosion of one scale, and of the next.
__device__ void spectrum(const float* u, int span, int segment, int segments, int scales, float* work,
                         float* p) {
    float *high = work, *low = work + span, *higher = work + 2 * span, *lower = work + 3 * span;
    for (int t = threadIdx.x; t < span; t += THREADS) high[t] = low[t] = tame(u[t]);
    for (int k = 0; k < scales; ++k) {
        const int lag = 1 << k;
        __syncthreads();
        for (int t = 2 * lag - 1 + threadIdx.x; t < span; t += THREADS) {
            higher[t] = fmaxf(high[t], high[t - lag]);
            lower[t] = fminf(low[t], low[t - lag]);
        }
        __syncthreads();
        for (int j = threadIdx.x; j < segments; j += THREADS) {
            const int first = span - (segments - j) * segment;
            float total = 0.0f;
            for (int t = first; t < first + segment; ++t) total += (higher[t] - high[t]) + (low[t] - lower[t]);
            p[k * segments + j] = total / segment;
        }
        float *spare_high = high, *spare_low = low;
        high = higher, low = lower, higher = spare_high, lower = spare_low;
    }
}

// Three blocks for each row: the signal, the residual, and all the context lanes.
//   spill: rows x 2 x 4 span, if that outgrows shared memory
//   map: rows x 3 x scales x segments            trend: rows x lanes x segments
extern "C" __global__ void pgse_map(const Window* windows, float* spill, float* map, float* trend, int lanes,
                                    int segment, int segments, int scales) {
    __shared__ float shared[SHARED_FLOATS];
    const int row = blockIdx.x / 3, lane = blockIdx.x % 3;
    const Window window = windows[row];
    if (!window.samples) return;
    const int history = (1 << scales) - 1, span = history + segment * segments;
    const float* u = window.samples + lane * window.lane_stride;
    float* line = trend + ((size_t)row * lanes + lane) * segments;

    if (lane > 0) {
        for (int j = threadIdx.x; j < (lane == 1 ? 1 : lanes - 2) * segments; j += THREADS) {
            const float* first = u + j / segments * window.lane_stride + history + j % segments * segment;
            const float m = segment_mean(first, segment);
            line[j] = lane == 1 ? asinhf(m) : m;
        }
        if (lane > 1) return;
    }
    float* work = 4 * span <= SHARED_FLOATS ? shared : spill + ((size_t)row * 2 + lane) * 4 * span;
    if (lane == 0) {
        for (int j = threadIdx.x; j < segments; j += THREADS) {
            work[j] = segment_mean(u + history + j * segment, segment);
        }
        __syncthreads();
        centre(work, segments, line);
        __syncthreads();
    }

    const int plane = scales * segments;
    float* p = map + ((size_t)row * 3 + 2 * lane) * plane;
    spectrum(u, span, segment, segments, scales, work, p);
    for (int j = threadIdx.x; j < segments; j += THREADS) {  // each thread reads only the p that it wrote
        float total = 0.0f;
        for (int at = j; at < plane; at += segments) total += p[at] + EPSILON;
        for (int at = j; at < plane; at += segments) {
            const float q = (p[at] + EPSILON) / total;
            if (lane == 0) p[plane + at] = -ENTROPY_GAIN * q * logf(q);
            p[at] = asinhf(p[at]);
        }
    }
}
