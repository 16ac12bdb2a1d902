// Brings a batch from pinned host memory to the GPU: its records, and each ring's new rows to its mirror.

// At most PIECE_FLOATS floats. cuda_batch.py has the same fields.
struct alignas(16) Piece {
    float* target;
    int start, count;
};

// Every read of host memory waits for the bus, so a warp asks for all of a piece before it stores any.
// Empty pieces follow the last one.
extern "C" __global__ void copy_pieces(const Piece* pieces, const float* staged) {
    const int lane = threadIdx.x % 32;
    for (int i = (blockIdx.x * THREADS + threadIdx.x) / 32;; i += gridDim.x * (THREADS / 32)) {
        const Piece piece = pieces[i];
        if (!piece.count) return;
        float values[PIECE_FLOATS / 32];
#pragma unroll
        for (int j = 0; j < PIECE_FLOATS / 32; ++j) {
            if (32 * j + lane < piece.count) values[j] = staged[piece.start + 32 * j + lane];
        }
#pragma unroll
        for (int j = 0; j < PIECE_FLOATS / 32; ++j) {
            if (32 * j + lane < piece.count) piece.target[32 * j + lane] = values[j];
        }
    }
}
