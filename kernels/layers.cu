// The network's layers; layers.py is the twin.
//
// A small network waits for launches and for memory, not for arithmetic. So layers that do not depend on
// each other share a launch, several threads share each long sum, and one block runs all the last layers.

#include "reduce.cuh"

enum Activation { NONE, RELU, SIGMOID, TANH };  // in the order of network.py

// A convolution with its pool and activation; cuda_network.py has the same fields. A 1-D layer has a height
// of 1, and a dense layer one pixel. A layer without weights takes each channel's mean.
struct Layer {
    const float *in, *weight, *bias;  // weight: kernel height x kernel width x rounds x filters x split
    float* out;
    int in_row, in_channel, in_pixel, out_row, out_channel, out_pixel;  // strides
    int channels, height, width, filters, kernel_height, kernel_width, pad_y, pad_x, stride, pool;
    int activation;
    int split;            // threads for each output, a power of two within a warp; they take channels in turn
    int outputs, chunks;  // of one row; a chunk is as many outputs as a block makes at once
};

__device__ inline float activate(float x, int activation) {
    if (activation == RELU) return fmaxf(x, 0.0f);
    if (activation == SIGMOID) return 1.0f / (1.0f + expf(-x));
    return activation == TANH ? tanhf(x) : x;
}

// One thread's share of the sum at a pixel. Taps on the padding are skipped.
__device__ float share(const Layer& l, const float* in, int filter, int part, int y, int x) {
    const int top = y * l.stride - l.pad_y, left = x * l.stride - l.pad_x;
    const int rounds = (l.channels + l.split - 1) / l.split;
    const size_t round_size = (size_t)l.filters * l.split;
    float total = 0.0f;
    for (int i = max(0, -top); i < min(l.kernel_height, l.height - top); ++i) {
        for (int j = max(0, -left); j < min(l.kernel_width, l.width - left); ++j) {
            const float* sample = in + ((top + i) * l.width + left + j) * l.in_pixel;
            const float* tap = l.weight + (i * l.kernel_width + j) * rounds * round_size + filter * l.split + part;
#pragma unroll 4
            for (int c = part; c < l.channels; c += l.split, tap += round_size) {
                total += sample[c * l.in_channel] * *tap;
            }
        }
    }
    return total;
}

// Every thread of the block must call it. Filters vary fastest, so that a warp reads adjacent weights.
__device__ void compute(const Layer& l, int row, int chunk) {
    const int output = chunk * (THREADS / l.split) + threadIdx.x / l.split, part = threadIdx.x % l.split;
    const int filter = output % l.filters, pixel = output / l.filters;
    const bool wanted = output < l.outputs;
    const float* in = l.in + (size_t)row * l.in_row;
    float* out = l.out + (size_t)row * l.out_row + filter * l.out_channel + pixel * l.out_pixel;
    if (!l.weight) {
        float total = 0.0f;
        for (int i = 0; wanted && i < l.height * l.width; ++i) total += in[filter * l.in_channel + i * l.in_pixel];
        if (wanted) *out = total / (l.height * l.width);
        return;
    }

    const int height = (l.height + 2 * l.pad_y - l.kernel_height) / l.stride + 1;
    const int width = (l.width + 2 * l.pad_x - l.kernel_width) / l.stride + 1;
    const int pooled_width = (width + l.pool - 1) / l.pool;
    float best = -3.4e38f;
    for (int i = 0; i < min(l.pool, height); ++i) {
        for (int j = 0; j < min(l.pool, width); ++j) {
            const int y = pixel / pooled_width * l.pool + i, x = pixel % pooled_width * l.pool + j;
            const bool inside = wanted && y < height && x < width;
            float total = inside ? share(l, in, filter, part, y, x) : 0.0f;
            for (int gap = l.split / 2; gap > 0; gap /= 2) total += __shfl_xor_sync(0xffffffffu, total, gap);
            if (inside) best = fmaxf(best, total);
        }
    }
    // Adding the bias and every activation rise monotonically, so they may follow the pool.
    if (wanted && part == 0) *out = activate(best + l.bias[filter], l.activation);
}

// Layers side by side, with a block for each chunk of each row. Rows vary fastest: blocks that run together
// then share their weights.
extern "C" __global__ void side_by_side(const Layer* layers, int rows) {
    int block = blockIdx.x;
    for (; block >= layers->chunks * rows; ++layers) block -= layers->chunks * rows;
    const Layer layer = *layers;
    compute(layer, block % rows, block / rows);
}

// The last `count` layers in turn, then the softmax, with a block for each row. `out` may be host memory.
extern "C" __global__ void finish(const Layer* layers, const float* logits, float* out, int count, int classes) {
    for (int i = 0; i < count; ++i) {
        const Layer layer = layers[i];
        for (int chunk = 0; chunk < layer.chunks; ++chunk) compute(layer, blockIdx.x, chunk);
        __syncthreads();
    }
    logits += (size_t)blockIdx.x * classes;
    float top = logits[0], total = 0.0f;
    for (int i = 1; i < classes; ++i) top = fmaxf(top, logits[i]);
    for (int i = 0; i < classes; ++i) total += expf(logits[i] - top);
    for (int i = threadIdx.x; i < classes; i += THREADS) {
        out[(size_t)blockIdx.x * classes + i] = expf(logits[i] - top) / total;
    }
}
