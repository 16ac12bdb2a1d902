// What every encoder does to a sample before using it; limits.py is the twin.

constexpr float LIMIT = 1e9f;

__device__ inline float tame(float x) { return x == x ? fminf(fmaxf(x, -LIMIT), LIMIT) : 0.0f; }
