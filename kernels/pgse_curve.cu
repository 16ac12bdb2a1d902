// The PGSE curve and its drawing; pgse_curve.py is the twin and has the formulas.

#include "limits.cuh"

// Gives every thread of the block the sum of their values.
__device__ float block_sum(float value) {
    __shared__ float partial[THREADS / 32];
    for (int gap = 16; gap > 0; gap /= 2) value += __shfl_xor_sync(0xffffffffu, value, gap);
    __syncthreads();  // a slower warp may still be reading the last call's
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
    __syncthreads();
    value = 0.0f;
    for (int warp = 0; warp < THREADS / 32; ++warp) value += partial[warp];
    return value;
}

// One block for each series.
//   series: rows x length      work: rows x (2 length + scales), scratch      curves: rows x scales
extern "C" __global__ void pgse_curve(const float* series, float* work, float* curves, int length,
                                      int scales) {
    const float* x = series + (size_t)blockIdx.x * length;
    float* high = work + (size_t)blockIdx.x * (2 * length + scales);
    float *low = high + length, *spectrum = low + length;

    for (int t = threadIdx.x; t < length; t += THREADS) high[t] = low[t] = tame(x[t]);
    for (int radius = 1; radius <= scales; ++radius) {
        float growth = 0.0f;
        for (int t = threadIdx.x; t < length; t += THREADS) {
            const float before = tame(x[max(t - radius, 0)]), after = tame(x[min(t + radius, length - 1)]);
            const float higher = fmaxf(high[t], fmaxf(before, after));
            const float lower = fminf(low[t], fminf(before, after));
            growth += (higher - high[t]) + (low[t] - lower);
            high[t] = higher;
            low[t] = lower;
        }
        growth = block_sum(growth);
        if (threadIdx.x == 0) spectrum[radius - 1] = growth;
    }
    __syncthreads();

    for (int scale = threadIdx.x; scale < scales; scale += THREADS) {
        float total = 0.0f, entropy = 0.0f;
        for (int i = 0; i <= scale; ++i) total += spectrum[i];
        for (int i = 0; i <= scale; ++i) {
            const float q = total > 0.0f ? spectrum[i] / total : 0.0f;
            if (q > 0.0f) entropy -= q * logf(q);
        }
        curves[(size_t)blockIdx.x * scales + scale] = entropy;
    }
}

// The row at which the curve crosses the left edge of `column`.
__device__ float height(const float* curve, int scales, int size, int column) {
    const int left = column * (scales - 1) / size, right = min(left + 1, scales - 1);
    const float share = (float)(column * (scales - 1) % size) / size;
    const float value = tame(curve[left]) + share * (tame(curve[right]) - tame(curve[left]));
    return (1.0f - fminf(fmaxf(value / logf((float)max(scales, 2)), 0.0f), 1.0f)) * (size - 1);
}

// One block for each curve. images: rows x size x size
extern "C" __global__ void draw_curve(const float* curves, float* images, int scales, int size) {
    const float* curve = curves + (size_t)blockIdx.x * scales;
    for (int pixel = threadIdx.x; pixel < size * size; pixel += THREADS) {
        const int row = pixel / size, column = pixel % size;
        const float a = height(curve, scales, size, column), b = height(curve, scales, size, column + 1);
        const float distance = fmaxf(fmaxf(fminf(a, b) - row, row - fmaxf(a, b)), 0.0f);
        images[(size_t)blockIdx.x * size * size + pixel] = fmaxf(1.0f - distance, 0.0f);
    }
}
