// Where the encoders find a network row's samples; cuda_encoders.py has the same fields.

struct Window {
    const float* samples;  // of the first lane, oldest first; null for a row that is not in use
    long long lane_stride;
};
