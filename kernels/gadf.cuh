// The Gramian angular difference field, as inputs of layers.cu; gadf.py is the twin and has the formulas.
//
// A window's columns are the rows of its ring's mirror. The sizes come from cuda_encoders.py.

#include "limits.cuh"
#include "windows.cuh"

enum { SIGNAL, IMAGE };
constexpr unsigned POINTS = SIZE * IMAGES;
__device__ const float RANGES[2][IMAGES] = {LOW, HIGH};

__device__ inline float sample(Window window, int t, int lane) {
    return tame(window.at(window.slot(t) * LANES + lane));
}

// The first sample of a point.
__device__ inline int bound(unsigned point) {
    return point * (WINDOW / SIZE) + point * (WINDOW % SIZE) / SIZE;
}

// `work` gets c and then s, each as points x images. Each point's extremes follow, if they are needed.
__device__ inline void prepare(int input, Window window, float* work) {
    if (input != IMAGE) return;
    float *lows = work + 2 * POINTS, *highs = work + 3 * POINTS;
    if (OWN_RANGE) {
        for (unsigned i = threadIdx.x; i < POINTS; i += THREADS) {
            const auto [point, lane] = divide(i, IMAGES);
            float low = LIMIT, high = -LIMIT;
            for (int t = bound(point); t < bound(point + 1); ++t) {
                const float x = sample(window, t, lane);
                low = fminf(low, x), high = fmaxf(high, x);
            }
            lows[i] = low, highs[i] = high;
        }
        __syncthreads();
    }
    for (unsigned i = threadIdx.x; i < POINTS; i += THREADS) {
        const auto [point, lane] = divide(i, IMAGES);
        const int first = bound(point), count = bound(point + 1) - first;
        float low = OWN_RANGE ? LIMIT : RANGES[0][lane], high = OWN_RANGE ? -LIMIT : RANGES[1][lane];
        for (unsigned j = lane; OWN_RANGE && j < POINTS; j += IMAGES) {
            low = fminf(low, lows[j]), high = fmaxf(high, highs[j]);
        }
        float above = 0.0f, below = 0.0f;
#pragma unroll 6
        for (int t = 0; t < count; ++t) {
            const float x = fminf(fmaxf(sample(window, first + t, lane), low), high);
            above += x - low;
            below += high - x;
        }
        if (above + below == 0.0f) below = 1.0f;  // a range of nothing reads as c = 0
        work[i] = above / (above + below);
        work[POINTS + i] = sqrtf(below / (above + below) * (1.0f + work[i]));
    }
}

__device__ inline float input_at(int input, Window window, const float* work, int x, int y, int channel) {
    if (input == SIGNAL) return sample(window, x, channel);
    const float *c = work + channel, *s = c + POINTS;
    return s[y * IMAGES] * c[x * IMAGES] - c[y * IMAGES] * s[x * IMAGES];
}
