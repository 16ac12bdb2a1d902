// The PGSE map, as inputs of layers.cu. pgse_map.cu has made every column; only the median is left to do.
//
// A channel keeps two circles of columns, one after the other: the map's planes x scales, then the lanes.

#include "windows.cuh"

enum { MAP, TREND };

__device__ inline float trend(Window window, int x, int lane) {
    return window.at(window.slots * 3 * SCALES + window.slot(x) * LANES + lane);
}

// `work` gets the two middle values of the signal's means m, then asinh(m - median m), then m.
__device__ inline void prepare(int input, Window window, float* work) {
    if (input != TREND) return;
    float *middle = work, *centred = work + 2, *m = centred + SEGMENTS;
    for (int j = threadIdx.x; j < SEGMENTS; j += THREADS) m[j] = trend(window, j, 0);
    __syncthreads();
    for (int j = threadIdx.x; j < SEGMENTS; j += THREADS) {
        int rank = 0;  // equal means rank by their order, so that each rank occurs once
        for (int i = 0; i < SEGMENTS; ++i) rank += i < j ? m[i] <= m[j] : m[i] < m[j];
        if (rank == (SEGMENTS - 1) / 2) middle[0] = m[j];
        if (rank == SEGMENTS / 2) middle[1] = m[j];
    }
    __syncthreads();
    for (int j = threadIdx.x; j < SEGMENTS; j += THREADS) {
        centred[j] = asinhf(((m[j] - middle[0]) + (m[j] - middle[1])) * 0.5f);
    }
}

__device__ inline float input_at(int input, Window window, const float* work, int x, int y, int channel) {
    if (input == MAP) return window.at((window.slot(x) * 3 + channel) * SCALES + y);
    const float kept = trend(window, x, channel);
    return channel ? kept : work[2 + x];
}
