// The network; layers.py is the twin. cuda_stages.py cuts it up, and cuda_network.py fills these records.
//
// A block runs one stage for one network row: it fills a tile in shared memory with the stage's input, takes
// it through the layers from tile to tile, and stores the last. An encoder's header comes before this text,
// and gives the inputs through `prepare` and `input_at`, so that they are never written out whole.

#include "convolution.cuh"

enum Source { STORED = -1, IN_PLACE = -2 };  // from 0 on, the encoder's inputs
enum Ending { BY_COLUMN, BY_CHANNEL, MEAN, SOFTMAX };

// An array in `memory` that holds `row` floats for each of CAPACITY rows; ours start `offset` into them.
struct Array {
    long long at;
    int row, offset;
};

// A layer too large for one block is a stage of its own, in `parts`: strips of columns, or for a dense
// layer panels of filters. A block of dense layers takes several rows, which share each weight.
struct Stage {
    Tile in, out;
    Array from, to;
    int source, ending, first_layer, last_layer, parts;
    int in_width, out_width, out_channels;  // of the whole row
    int step, pad_x;                        // where in the input a strip starts
    long long panel;                        // the weights and biases of one
    int floats;                             // of the tiles; the work of `prepare` follows them
    bool spills;                            // from shared memory, to the block's share of `spill`
};

constexpr Stage STAGES[] = STAGE_RECORDS;

struct Buffers {
    const Window* windows;
    const float* weights;
    float *memory, *spill, *results, *shared;
};

// The tile gets the input's columns from `left` on, and zeros where they lie outside it.
template <int S>
__device__ __forceinline__ void fill(float* tiles, Window window, const float* stored, int left) {
    constexpr Stage s = STAGES[S];
    constexpr unsigned CHANNELS = s.in.channels, COLUMN = s.in.height * CHANNELS;
#pragma unroll 4
    for (unsigned i = threadIdx.x; i < s.in.width * COLUMN; i += THREADS) {
        const auto [column, within] = divide(i, COLUMN);
        const auto [y, c] = divide(within, CHANNELS);
        const int x = min(max(left + column, 0), s.in_width - 1);
        const float value = s.source == STORED ? stored[x * COLUMN + within]
                                               : input_at(s.source, window, tiles + s.floats, x, y, c);
        float* pixel = tiles + (s.in.at + (column - s.pad_x) * s.in.column + y * s.in.pixel);
        pixel[c] = x == left + column ? value : 0.0f;
    }
}

template <int I, int LAST>
__device__ __forceinline__ void run_layers(const float* in, const float* weights, float* tiles, int first) {
    if constexpr (I < LAST) {
        convolve<I>(in, weights, tiles, first);
        __syncthreads();
        run_layers<I + 1, LAST>(tiles, weights, tiles, first);
    }
}

// From the last tile, whose first column and channel are those given, in the order in which `out` lies.
template <int S>
__device__ __forceinline__ void store(const float* tile, float* out, int first, int channel) {
    constexpr Stage s = STAGES[S];
    constexpr unsigned CHANNELS = s.out.channels, HEIGHT = s.out.height, WIDTH = s.out.width;
    constexpr bool flat = s.ending == BY_CHANNEL;
    for (unsigned i = threadIdx.x; i < (s.ending == MEAN ? 1 : HEIGHT * WIDTH) * CHANNELS; i += THREADS) {
        const auto [line, fastest] = divide(i, flat ? WIDTH : CHANNELS);
        const auto [slowest, y] = divide(line, HEIGHT);
        const int x = flat ? fastest : slowest, c = flat ? slowest : fastest;
        const float* pixel = tile + x * s.out.column + y * s.out.pixel;
        float total = 0.0f, top = pixel[c];
        if (s.ending == MEAN) {
            for (unsigned j = 0; j < WIDTH; ++j) {
                for (unsigned k = 0; k < HEIGHT; ++k) total += pixel[j * s.out.column + k * s.out.pixel + c];
            }
            out[c] = total / (HEIGHT * WIDTH);
        } else if (s.ending == SOFTMAX) {
            for (unsigned j = 0; j < CHANNELS; ++j) top = fmaxf(top, pixel[j]);
            for (unsigned j = 0; j < CHANNELS; ++j) total += expf(pixel[j] - top);
            out[i] = expf(pixel[c] - top) / total;
        } else if (first + x < s.out_width && channel + c < s.out_channels) {
            constexpr int COLUMN = s.source == IN_PLACE ? s.to.row : HEIGHT * CHANNELS;
            const int at = flat ? line * s.out_width + first : (first + x) * COLUMN + y * CHANNELS + channel;
            out[at + fastest] = pixel[c];
        }
    }
}

template <int S>
__device__ __forceinline__ void run_stage(const Buffers& buffers, size_t row, int part) {
    constexpr Stage s = STAGES[S];
    constexpr bool dense = s.source == IN_PLACE;
    const int first = dense ? 0 : part * s.out.width, panel = dense ? part : 0;
    const float* stored = buffers.memory + s.from.at * CAPACITY + row * s.from.row;
    const Window window = s.source < 0 ? Window{} : buffers.windows[row];
    float* tiles = s.spills ? buffers.spill + size_t(blockIdx.x) * SPILL_FLOATS : buffers.shared;

    if (s.first_layer < s.last_layer) {
        for (int i = threadIdx.x; i < s.floats / 4; i += THREADS) reinterpret_cast<Floats<4>*>(tiles)[i] = {};
    }
    prepare(s.source, window, tiles + s.floats);
    __syncthreads();
    if (!dense) {
        fill<S>(tiles, window, stored, first * s.step - s.pad_x);
        __syncthreads();
    }
    const float* in = dense ? stored : tiles;
    run_layers<s.first_layer, s.last_layer>(in, buffers.weights + panel * s.panel, tiles, first);
    float* out = s.ending == SOFTMAX ? buffers.results + row * s.out.channels
                                     : buffers.memory + s.to.at * CAPACITY + row * s.to.row + s.to.offset;
    store<S>((s.first_layer < s.last_layer ? tiles : in) + s.out.at, out, first, panel * s.out.channels);
}

// Runs the stage that `part` belongs to, counting through the parts of the stages from S on.
template <int S, int LAST>
__device__ __forceinline__ void run_part(const Buffers& buffers, size_t row, int part) {
    constexpr int PARTS = STAGES[S].parts;
    if (part < PARTS) return run_stage<S>(buffers, row, PARTS > 1 ? part : 0);
    if constexpr (S + 1 < LAST) run_part<S + 1, LAST>(buffers, row, part - PARTS);
}

// Stages that do not depend on each other share a launch. Rows vary fastest, so that the blocks which run
// together share their code and weights. A block for which the batch has no row returns at once.
#define KERNEL(name, FIRST, LAST, ROWS, PARTS, SHARED_FLOATS)                                               \
    extern "C" __global__ void __launch_bounds__(THREADS, 2)                                                \
        name(const Counts* __restrict__ counts, const Window* __restrict__ windows,                         \
             const float* __restrict__ weights, float* memory, float* spill, float* results) {              \
        __shared__ Floats<4> shared[SHARED_FLOATS / 4 + 1];                                                 \
        const Buffers buffers = {windows, weights, memory, spill, results, shared[0].at};                   \
        const unsigned groups = (counts->rows + ROWS - 1) / ROWS;                                           \
        for (unsigned task = blockIdx.x; task < groups * PARTS; task += gridDim.x) {                        \
            const unsigned part = PARTS > 1 ? task / groups : 0;                                            \
            run_part<FIRST, LAST>(buffers, (task - part * groups) * ROWS, part);                            \
            __syncthreads();                                                                                \
        }                                                                                                   \
    }

KERNELS
