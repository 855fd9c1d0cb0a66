"""What the engine refuses, because time or memory would run away."""

MAX_GREY_LEVELS = 4096
MAX_REACH_VOXELS = 256  # of a filter's kernel, each way
MAX_HISTOGRAM_STEPS = 10_000_000  # of the intensity-volume histogram
