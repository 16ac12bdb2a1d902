// The columns of the PGSE map that no earlier window has made; pgse_map.py is the twin and has the formulas.
//
// The sizes come from cuda_encoders.py, and pgse_map.cuh says how the columns are kept. Adjacent threads
// take adjacent columns of the ring, so that a warp reads a stretch of one row.

#include "limits.cuh"
#include "windows.cuh"

constexpr int HISTORY = (1 << SCALES) - 1, SPAN = HISTORY + SEGMENT;

// A segment of one ring, whose history starts at row `top` of the mirror. Its columns go to `slot`.
// cuda_batch.py has the same fields.
struct Segment {
    const float* mirror;
    float* kept;
    int capacity, channels, top, slot, slots;

    __device__ float sample(int t, int column) const {
        const size_t row = top + t - (top + t < capacity ? 0 : capacity);
        return tame(__ldg(mirror + row * (channels * LANES) + column));
    }
    __device__ float* circles(int channel) const {
        return kept + size_t(channel) * slots * (3 * SCALES + LANES);
    }
};

// The planes of SERIES ring columns from `first` on, each of them a signal or a residual.
__device__ inline void planes(const Segment& segment, int first, float* work) {
    const int count = min(SERIES, 2 * segment.channels - first);
    Floats<2>*before = reinterpret_cast<Floats<2>*>(work), *after = before + SPAN * SERIES;  // D and E
    float *growth = work + 4 * SPAN * SERIES, *p = work;  // scales x samples x series, and series x scales
#pragma unroll 4
    for (unsigned i = threadIdx.x; i < SPAN * SERIES; i += THREADS) {
        const float u = segment.sample(i / SERIES, first + min(int(i % SERIES), count - 1));
        before[i] = {u, u};
    }
#pragma unroll
    for (int k = 0; k < SCALES; ++k) {
        const int lag = SERIES << k;
        __syncthreads();
        for (int i = 2 * lag - SERIES + threadIdx.x; i < SPAN * SERIES; i += THREADS) {
            const Floats<2> now = before[i], earlier = before[i - lag];
            const float high = fmaxf(now.at[0], earlier.at[0]), low = fminf(now.at[1], earlier.at[1]);
            after[i] = {high, low};
            if (i >= HISTORY * SERIES) {
                growth[i + (k * SEGMENT - HISTORY) * SERIES] = (high - now.at[0]) + (now.at[1] - low);
            }
        }
        Floats<2>* const spare = before;
        before = after, after = spare;
    }
    __syncthreads();
    for (unsigned i = threadIdx.x; i < SCALES * SERIES; i += THREADS) {
        const auto [scale, series] = divide(i, SERIES);
        float total = 0.0f;
        for (int t = 0; t < SEGMENT; ++t) total += growth[(scale * SEGMENT + t) * SERIES + series];
        p[series * SCALES + scale] = total / SEGMENT;
    }
    __syncthreads();
    for (unsigned i = threadIdx.x; i < unsigned(count * SCALES); i += THREADS) {
        const auto [series, scale] = divide(i, SCALES);
        const int residual = first + series >= segment.channels;
        const int channel = first + series - residual * segment.channels;
        float* out = segment.circles(channel) + segment.slot * 3 * SCALES + scale;
        float total = 0.0f;
        for (int k = 0; k < SCALES; ++k) total += p[series * SCALES + k] + EPSILON;
        const float q = (p[i] + EPSILON) / total;
        out[2 * residual * SCALES] = asinhf(p[i]);
        if (!residual) out[SCALES] = -ENTROPY_GAIN * q * logf(q);
    }
}

// Every lane's mean, for GROUP channels from `first` on. They pass through `work` to be stored by channel.
__device__ inline void means(const Segment& segment, int first, float* work) {
    const unsigned count = min(GROUP, segment.channels - first);
    for (unsigned i = threadIdx.x; i < count * LANES; i += THREADS) {
        const auto [lane, channel] = divide(i, count);
        const int column = lane * segment.channels + first + channel;
        // Summing distances from one sample keeps a large level from rounding small changes away.
        const float anchor = segment.sample(HISTORY, column);
        float total = 0.0f;
#pragma unroll 8
        for (int t = HISTORY + 1; t < SPAN; ++t) total += segment.sample(t, column) - anchor;
        const float m = anchor + total / SEGMENT;
        work[channel * LANES + lane] = lane == 1 ? asinhf(m) : m;
    }
    __syncthreads();
    for (unsigned i = threadIdx.x; i < count * LANES; i += THREADS) {
        const auto [channel, lane] = divide(i, LANES);
        segment.circles(first + channel)[segment.slots * 3 * SCALES + segment.slot * LANES + lane] = work[i];
    }
}

// PARTS blocks share the planes of a segment, and one more takes its means. A block works in shared memory
// or, if WORK floats do not fit there, in its own share of `spill`.
extern "C" __global__ void __launch_bounds__(THREADS)
    pgse_columns(const Counts* __restrict__ counts, const Segment* __restrict__ segments, float* spill) {
    __shared__ Floats<2> shared[SPILLS ? 1 : WORK / 2];
    float* work = SPILLS ? spill + size_t(blockIdx.x) * WORK : shared[0].at;
    const unsigned count = counts->segments;
    for (unsigned task = blockIdx.x; task < count * (PARTS + 1); task += gridDim.x) {
        const int part = task / count;
        const Segment segment = segments[task - part * count];
        const int series = part < PARTS ? 2 * segment.channels : 0;
        for (int first = part * SERIES; first < series; first += PARTS * SERIES) {
            planes(segment, first, work);
            __syncthreads();
        }
        for (int first = 0; part == PARTS && first < segment.channels; first += GROUP) {
            means(segment, first, work);
            __syncthreads();
        }
    }
}
