// The Gramian angular difference field; gadf.py is the twin and has the formulas.

#include "limits.cuh"
#include "reduce.cuh"
#include "windows.cuh"

// One block for each lane of each row.
//   signal: rows x lanes x window               ranges: 2 x images, low then high
//   points: rows x images x 2 x size, scratch   image: rows x images x size x size
extern "C" __global__ void gadf(const Window* windows, const float* ranges, float* signal, float* points,
                                float* image, int lanes, int window, int images, int size, int own_range) {
    const int row = blockIdx.x / lanes, lane = blockIdx.x % lanes;
    if (!windows[row].samples) return;
    const float* in = windows[row].samples + lane * windows[row].lane_stride;
    float* x = signal + (size_t)blockIdx.x * window;

    float low = LIMIT, high = -LIMIT;
    for (int t = threadIdx.x; t < window; t += THREADS) {
        const float value = tame(in[t]);
        x[t] = value;
        low = fminf(low, value);
        high = fmaxf(high, value);
    }
    if (lane >= images) return;
    low = own_range ? reduce(low, Min()) : ranges[lane];
    high = own_range ? reduce(high, Max()) : ranges[images + lane];
    __syncthreads();

    const size_t plane = (size_t)row * images + lane;
    float* c = points + plane * 2 * size;
    float* s = c + size;
    for (int i = threadIdx.x; i < size; i += THREADS) {
        const int first = (long long)i * window / size, last = (long long)(i + 1) * window / size;
        float above = 0.0f, below = 0.0f;
        for (int t = first; t < last; ++t) {
            const float value = fminf(fmaxf(x[t], low), high);
            above += value - low;
            below += high - value;
        }
        if (above + below == 0.0f) below = 1.0f;  // a range of nothing reads as c = 0
        c[i] = above / (above + below);
        s[i] = sqrtf(below / (above + below) * (1.0f + c[i]));
    }
    __syncthreads();

    float* out = image + plane * size * size;
    for (int pixel = threadIdx.x; pixel < size * size; pixel += THREADS) {
        const int i = pixel / size, j = pixel % size;
        out[pixel] = s[i] * c[j] - c[i] * s[j];
    }
}
