// Brings the new rows of rings from host memory to their mirrors on the GPU.
//
// A mirror is width x 2 capacity: each of the ring's columns is a line, and holds every sample twice,
// `capacity` apart, so that any window of it is contiguous.

#include "reduce.cuh"
#include "windows.cuh"

constexpr int SPREAD = 16;  // blocks for each piece; cuda_encoders.py has the same number

// `count` floats of a ring, row after row, from its float number `first` on.
struct Piece {
    float* mirror;
    const float* staged;
    long long count, first, capacity, width;
};

// `pieces`, what they point to and `windows` are host memory, where every read waits for the bus. So the
// reads are spread over many threads, and a last block leaves the encoders a copy of `windows`.
extern "C" __global__ void append(const Piece* pieces, const Window* windows, Window* copy, int rows) {
    if (blockIdx.x == rows * SPREAD) {
        for (int row = threadIdx.x; row < rows; row += THREADS) copy[row] = windows[row];
        return;
    }
    __shared__ Piece piece;
    if (threadIdx.x == 0) piece = pieces[blockIdx.x / SPREAD];
    __syncthreads();
    for (long long i = blockIdx.x % SPREAD * THREADS + threadIdx.x; i < piece.count; i += SPREAD * THREADS) {
        const long long row = (piece.first + i) / piece.width, column = (piece.first + i) % piece.width;
        float* sample = piece.mirror + column * 2 * piece.capacity + row % piece.capacity;
        sample[0] = sample[piece.capacity] = piece.staged[i];
    }
}
