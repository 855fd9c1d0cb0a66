"""One engine's features of arrays in memory. Runs in that engine's own environment, for features.py.

Each line of input names the work and a folder of lesions, and is answered with the CPU time. Every timed call
starts from plain arrays, so it includes finding the region in the mask.

core: morphology, statistics, histogram and five texture families, in 25 HU bins with merged matrices.
shipped: core, with the enclosing ellipsoid that pictologics' morphology always fits left switched on.
filters: core, and all but morphology on 8 coif1 bands and 3 LoG images in 32 bins.
ibsi: all 11 families. nodes: core for each label of a mask, at 1 mm. default: PyRadiomics' 107 features.
"""

import json
import sys
import time
from itertools import product
from pathlib import Path

import numpy as np

SIGMAS_MM = (1.0, 2.0, 3.0)


def radlore(work):
    import radlore as rl

    settings = rl.preset("features", "pyradiomics" if work == "default" else "ibsi-native")
    if work in ("core", "shipped", "filters", "nodes"):
        settings = settings.changed(families=["morph", "stat", "ih", "cm", "rlm", "szm", "ngt", "ngl"])
    if work == "filters":
        settings = settings.changed(filters=[{"kind": "wavelet"}, *({"kind": "log", "sigma_mm": s} for s in SIGMAS_MM)])
    if work == "nodes":
        settings = settings.changed(ct={"spacing_mm": (1, 1, 1)})
    mean = "original_firstorder_Mean" if work == "default" else "stat_mean"

    def run(image, mask, spacing):
        grid = rl.Grid.axial(image.shape, spacing)
        masks = rl.Mask.from_labels(mask, grid).values() if work == "nodes" else [rl.Mask.from_array(mask, grid)]
        found = [rl.features(rl.Volume.from_array(image, grid), region, settings) for region in masks]
        return sum(map(len, found)), found[0][mean]

    return run


def pictologics(work):
    import pictologics as pl
    from pictologics.features import morphology

    # Its morphology always fits an enclosing ellipsoid, which only the full set asks of radlore.
    fit = morphology.__dict__.setdefault("fit_ellipsoid", morphology._get_mvee_features)
    morphology._get_mvee_features = fit if work in ("ibsi", "shipped") else lambda *arguments: {}

    families = ["intensity", "histogram", "glcm", "glrlm", "glszm", "ngtdm", "ngldm"]
    pipeline = pl.RadiomicsPipeline(load_standard=False)

    def add(name, before, binning, families):
        full = dict.fromkeys(("include_spatial_intensity", "include_local_intensity"), work == "ibsi")
        steps = [*before, ("discretise", binning), ("extract_features", {"families": families} | full)]
        pipeline.add_config(name, [{"step": step, "params": params} for step, params in steps])

    resampling = [("resample", {"new_spacing": (1, 1, 1), "mask_interpolation": "linear"})] * (work == "nodes")
    more = ["morphology", "ivh", "gldzm"] if work == "ibsi" else ["morphology"]
    add("ct", resampling, {"method": "FBS", "bin_width": 25, "min_val": -1025}, families + more)
    if work == "filters":
        filters = [{"type": "wavelet", "wavelet": "coif1", "decomposition": "".join(b)} for b in product(*["LH"] * 3)]
        for number, chosen in enumerate(filters + [{"type": "log", "sigma_mm": s} for s in SIGMAS_MM]):
            add(f"f{number}", [("filter", chosen | {"boundary": "mirror"})], {"method": "FBN", "n_bins": 32}, families)

    def run(image, mask, spacing):
        image, mask = (pl.Image(array, tuple(spacing), (0, 0, 0)) for array in (image, mask))
        found = list(pipeline.run_rois(image, mask).values()) if work == "nodes" else [pipeline.run(image, mask)]
        pipeline.clear_log()
        return sum(len(values) for each in found for values in each.values()), found[0]["ct"]["mean_intensity_Q4LE"]

    return run


def pyradiomics(work):
    import SimpleITK as sitk
    from radiomics import featureextractor, setVerbosity

    setVerbosity(60)
    extractor = featureextractor.RadiomicsFeatureExtractor(additionalInfo=False)

    def run(image, mask, spacing):
        image, mask = (sitk.GetImageFromArray(array.T) for array in (image, mask))
        for each in (image, mask):
            each.SetSpacing(spacing.tolist())
        found = extractor.execute(image, mask)
        return len(found), found["original_firstorder_Mean"]

    return run


def best_ms(run, lesion, budget_s):
    seconds = []
    while len(seconds) < 3 or sum(seconds[1:]) < budget_s:
        started = time.process_time()
        run(*lesion)
        seconds.append(time.process_time() - started)
    return 1000 * min(seconds)


if __name__ == "__main__":
    for line in sys.stdin:
        work, folder = json.loads(line)
        run = globals()[sys.argv[1]](work)
        lesions = [tuple(np.load(path).values()) for path in sorted(Path(folder).glob("*.npz"))]
        count, mean = run(*lesions[0])
        ms = sum(best_ms(run, lesion, 0.3 / len(lesions)) for lesion in lesions)
        print(json.dumps({"ms": ms, "features": count, "mean": float(mean)}), flush=True)
