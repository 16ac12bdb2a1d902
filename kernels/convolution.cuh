// One layer, from a tile of activations to the next tile. A 1-D layer has a height of 1. In a dense layer,
// the columns are network rows.
//
// cuda_layer.py fills these records and packs the weights. They are constants, so every loop has a known
// length and every address is a known distance from one pointer.

#include "windows.cuh"

enum Activation { NONE, RELU, SIGMOID, TANH };  // in the order of network.py

// Channel c of pixel (x, y) lies at `at + x * column + y * pixel + c`. Zeros surround it, for the padding.
struct Tile {
    int at, channels, height, width, column, pixel;
};

// A thread keeps the sums of `filters` filters, for `taken` pixels of each of `columns` pools, in registers.
// `split` adjacent threads share those sums, and take turns at four channels for `rounds` rounds.
struct Layer {
    Tile in, out;
    long long weights, biases;
    int kernel_height, kernel_width, pad_y, pad_x, stride, pool_height, pool_width;
    int height, width;  // before the pool, and of the whole row even if the tiles are strips of it
    int activation, filters, columns, taken, split, rounds;
    int vector;  // weights in one load
};

constexpr Layer LAYERS[] = LAYER_RECORDS;
constexpr int UNROLLED = 512;  // multiply-adds; enough to hide the loads, and still small for the code cache

__device__ inline float activate(float x, int activation) {
    if (activation == RELU) return fmaxf(x, 0.0f);
    if (activation == SIGMOID) return 1.0f / (1.0f + expf(-x));
    return activation == TANH ? tanhf(x) : x;
}

// Adds four channels of one tap to a thread's sums. Its weights are `sharers` loads apart.
template <int I, int PIXELS, int FILTERS>
__device__ __forceinline__ void add_tap(float (&sums)[PIXELS][FILTERS], const float* in, const float* weights,
                                        int sharers) {
    constexpr Layer l = LAYERS[I];
    Floats<l.vector> w[4 * FILTERS / l.vector];
#pragma unroll
    for (int i = 0; i < 4 * FILTERS / l.vector; ++i) {
        w[i] = reinterpret_cast<const Floats<l.vector>*>(weights)[i * sharers];
    }
#pragma unroll
    for (int p = 0; p < PIXELS; ++p) {
        const int x = p / l.taken * l.pool_width + p % l.taken % l.pool_width, y = p % l.taken / l.pool_width;
        const float* place = in + l.stride * (x * l.in.column + y * l.in.pixel);
        const Floats<4> pixel = *reinterpret_cast<const Floats<4>*>(place);
#pragma unroll
        for (int i = 0; i < (l.in.channels < 4 ? l.in.channels : 4) * FILTERS; ++i) {
            sums[p][i % FILTERS] += pixel.at[i / FILTERS] * w[i / l.vector].at[i % l.vector];
        }
    }
}

// Every thread of the block must call it. The tiles start at column `first` of the pooled output.
template <int I>
__device__ __forceinline__ void convolve(const float* in, const float* weights, float* out, int first) {
    constexpr Layer l = LAYERS[I];
    constexpr unsigned GROUPS = (l.out.channels + l.filters - 1) / l.filters, SHARERS = GROUPS * l.split;
    constexpr unsigned ITEMS = SHARERS * l.out.height * ((l.out.width + l.columns - 1) / l.columns);
    constexpr int PIXELS = l.taken * l.columns, TAPS = UNROLLED / (4 * PIXELS * l.filters);

    // A warp stays whole for its shuffles, so its threads past the last item repeat that one.
    for (unsigned warp = threadIdx.x / 32 * 32; warp < ITEMS; warp += THREADS) {
        const unsigned wanted = warp + threadIdx.x % 32, item = min(wanted, ITEMS - 1);
        const auto [pools, sharer] = divide(item, SHARERS);
        const auto [group, part] = divide(sharer, l.split);
        const auto [across, y] = divide(pools, l.out.height);
        const int x = across * l.columns;
        float best[l.columns][l.filters];
#pragma unroll
        for (int i = 0; i < l.columns * l.filters; ++i) best[i / l.filters][i % l.filters] = -3.4e38f;

#pragma unroll 1
        for (int place = 0; place < l.pool_height * l.pool_width; place += l.taken) {
            const int top = y * l.pool_height + place / l.pool_width;
            const int left = x * l.pool_width + place % l.pool_width;
            const float* corner = in + (l.in.at + 4 * part + (left * l.stride - l.pad_x) * l.in.column +
                                        (top * l.stride - l.pad_y) * l.in.pixel);
            const float* taps = weights + l.weights + sharer * l.vector;
            float sums[PIXELS][l.filters] = {};
#pragma unroll 1
            for (int j = 0; j < l.kernel_width; ++j, corner += l.in.column) {
#pragma unroll(TAPS > l.rounds ? TAPS / l.rounds : 1)
                for (int i = 0; i < l.kernel_height; ++i) {
#pragma unroll(TAPS)
                    for (int round = 0; round < l.rounds; ++round, taps += 4 * l.filters * SHARERS) {
                        add_tap<I>(sums, corner + i * l.in.pixel + 4 * l.split * round, taps, SHARERS);
                    }
                }
            }
#pragma unroll
            for (int i = 0; i < PIXELS * l.filters; ++i) {
                const int p = i / l.filters, f = i % l.filters, dx = p % l.taken % l.pool_width;
                float sum = sums[p][f];
#pragma unroll
                for (int gap = l.split / 2; gap > 0; gap /= 2) sum += __shfl_xor_sync(0xffffffffu, sum, gap);
                // The last pool of a line may hang over its end.
                const bool below = l.height % l.pool_height && top + p % l.taken / l.pool_width >= l.height;
                const bool beyond =
                    l.width % l.pool_width && left + (first + p / l.taken) * l.pool_width + dx >= l.width;
                if (!below && !beyond) best[p / l.taken][f] = fmaxf(best[p / l.taken][f], sum);
            }
        }

        if (wanted >= ITEMS || part) continue;
        // Adding the bias and every activation rise monotonically, so they may follow the pool.
#pragma unroll
        for (int i = 0; i < l.columns * l.filters; ++i) {
            const int column = x + i / l.filters, filter = group + i % l.filters * GROUPS;
            const float sum = best[i / l.filters][i % l.filters] + weights[l.biases + filter];
            if (l.out.width % l.columns && column >= l.out.width) continue;
            out[l.out.at + column * l.out.column + y * l.out.pixel + filter] = activate(sum, l.activation);
        }
    }
}
