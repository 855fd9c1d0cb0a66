"""The INRT-AIR lymph-node classifier (Sher et al., Clinical Cancer Research 2023; Chen et al. 2019)."""
