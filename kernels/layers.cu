// The network's layers; layers.py is the twin. Activations are channels first, as in ONNX.
// `out_stride` is the distance between rows of the output, so a branch can end in the joined features.

#include "reduce.cuh"

enum Activation { NONE, RELU, SIGMOID, TANH };  // in the order of network.py
constexpr int WARP = 32;

__device__ inline float activate(float x, int activation) {
    if (activation == RELU) return fmaxf(x, 0.0f);
    if (activation == SIGMOID) return 1.0f / (1.0f + expf(-x));
    return activation == TANH ? tanhf(x) : x;
}

// Convolution, max pool and activation: one thread for each output. A 1-D layer has a height of 1.
// Every activation rises monotonically, so it may follow the pool.
extern "C" __global__ void convolve(const float* __restrict__ in, const float* __restrict__ weight,
                                    const float* __restrict__ bias, float* __restrict__ out, int rows,
                                    int out_stride, int channels, int height, int width, int filters,
                                    int kernel_height, int kernel_width, int pad_y, int pad_x, int stride,
                                    int pool, int activation) {
    const int full_height = (height + 2 * pad_y - kernel_height) / stride + 1;
    const int full_width = (width + 2 * pad_x - kernel_width) / stride + 1;
    const int out_height = (full_height + pool - 1) / pool, out_width = (full_width + pool - 1) / pool;
    const int outputs = filters * out_height * out_width;
    const int index = blockIdx.x * THREADS + threadIdx.x, row = index / outputs, output = index % outputs;
    if (row >= rows) return;
    const int filter = output / (out_height * out_width);
    const int first_y = output / out_width % out_height * pool, first_x = output % out_width * pool;
    in += (size_t)row * channels * height * width;
    weight += (size_t)filter * channels * kernel_height * kernel_width;

    float best = -3.4e38f;
    for (int y = first_y; y < min(first_y + pool, full_height); ++y) {
        for (int x = first_x; x < min(first_x + pool, full_width); ++x) {
            const int top = y * stride - pad_y, left = x * stride - pad_x;
            float total = bias[filter];
            // Taps on the padding are skipped, and the long loop, over channels, is innermost.
            for (int i = max(0, -top); i < min(kernel_height, height - top); ++i) {
                for (int j = max(0, -left); j < min(kernel_width, width - left); ++j) {
                    const float* sample = in + (top + i) * width + left + j;
                    const float* tap = weight + i * kernel_width + j;
                    for (int c = 0; c < channels; ++c) {
                        total += sample[c * height * width] * tap[c * kernel_height * kernel_width];
                    }
                }
            }
            best = fmaxf(best, total);
        }
    }
    out[(size_t)row * out_stride + output] = activate(best, activation);
}

// The mean of each run of `pixels` values, a thread for each. With one pixel it is a copy.
extern "C" __global__ void average(const float* in, float* out, int rows, int out_stride, int channels,
                                   int pixels) {
    const int index = blockIdx.x * THREADS + threadIdx.x;
    if (index >= rows * channels) return;
    float total = 0.0f;
    for (int pixel = 0; pixel < pixels; ++pixel) total += in[(size_t)index * pixels + pixel];
    out[(size_t)(index / channels) * out_stride + index % channels] = total / pixels;
}

// One warp for each output, so that its weights are read in whole cache lines. Rows vary fastest:
// warps that run together then share those weights.
extern "C" __global__ void dense(const float* __restrict__ in, const float* __restrict__ weight,
                                 const float* __restrict__ bias, float* __restrict__ out, int rows,
                                 int inputs, int outputs, int activation) {
    const int warp = blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP, rank = threadIdx.x % WARP;
    const int row = warp % rows, output = warp / rows;
    float total = 0.0f;
    if (output < outputs) {
        for (int i = rank; i < inputs; i += WARP) {
            total += in[(size_t)row * inputs + i] * weight[(size_t)output * inputs + i];
        }
    }
    total = reduce(total, Sum(), WARP);
    if (output < outputs && rank == 0) {
        out[(size_t)row * outputs + output] = activate(total + bias[output], activation);
    }
}

// One thread for each row.
extern "C" __global__ void softmax(const float* logits, float* out, int rows, int classes) {
    const int row = blockIdx.x * THREADS + threadIdx.x;
    if (row >= rows) return;
    logits += (size_t)row * classes;
    float top = logits[0], total = 0.0f;
    for (int i = 1; i < classes; ++i) top = fmaxf(top, logits[i]);
    for (int i = 0; i < classes; ++i) total += expf(logits[i] - top);
    for (int i = 0; i < classes; ++i) out[(size_t)row * classes + i] = expf(logits[i] - top) / total;
}
