"""Raw samples in, the lanes that the encoders read out."""
