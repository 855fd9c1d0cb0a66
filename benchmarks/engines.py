"""One engine's way from a DICOM series and a structure set to features. Runs in that engine's own environment.

    PYTHON engines.py ENGINE SERIES RTSTRUCT NAME...

All resample linearly to 1 mm, keep -1000 to 3071 HU in 25 HU bins, and compute morphology, statistics, histogram,
co-occurrence, run length, size zone, NGTDM and NGLDM in 3D with merged matrices. The last line printed is JSON.
"""

import json
import sys
import time


def radlore(series, structures, names):
    import pandas as pd

    import radlore as rl
    from radlore.io.dicom import folders

    folders._contents.cache_clear()  # every run reads the headers, as the peers do
    cohort = pd.DataFrame({"patient": "p", "ct": series, "mask": structures, "roi": names})
    families = ["morph", "stat", "ih", "cm", "rlm", "szm", "ngt", "ngl"]
    settings = rl.preset("features").changed(families=families, aggregations=["3D_comb"])
    return rl.cohort_features(cohort, settings=settings)["stat_mean"].tolist()


def pictologics(series, structures, names):
    import pictologics as pl

    families = ["intensity", "morphology", "histogram", "glcm", "glrlm", "glszm", "ngtdm", "ngldm"]
    steps = {
        "resample": {"new_spacing": (1, 1, 1), "mask_interpolation": "linear", "round_intensities": True},
        "resegment": {"range_min": -1000, "range_max": 3071, "apply_to": "intensity"},
        "discretise": {"method": "FBS", "bin_width": 25, "min_val": -1000},
        "extract_features": {
            "families": families,
            "include_spatial_intensity": False,
            "include_local_intensity": False,
        },
    }
    pipeline = pl.RadiomicsPipeline(load_standard=False)
    pipeline.add_config("ct", [{"step": step, "params": params} for step, params in steps.items()])
    image = pl.load_image(series)
    masks = pl.load_rtstruct(structures, image, names, combine_rois=False)
    return [pipeline.run(image, masks[name])["ct"]["mean_intensity_Q4LE"] for name in names]


def mirp(series, structures, names):
    from mirp import extract_features

    (table,) = extract_features(
        image=series,
        mask=structures,
        roi_name=names,
        new_spacing=1.0,
        spline_order=1,
        anti_aliasing=False,
        crop_around_roi=True,
        crop_distance=5.0,
        resegmentation_intensity_range=[-1000.0, 3071.0],
        base_discretisation_method="fixed_bin_size",
        base_discretisation_bin_width=25.0,
        base_feature_families=[
            "morphology",
            "statistics",
            "intensity_histogram",
            "glcm",
            "glrlm",
            "glszm",
            "ngtdm",
            "ngldm",
        ],
        glcm_spatial_method="3d_volume_merge",
        glrlm_spatial_method="3d_volume_merge",
    )
    return table["stat_mean"].tolist()


def zrad(series, structures, names):
    from zrad import preprocessing as steps
    from zrad.image import Image
    from zrad.radiomics import Radiomics

    families = ["morphology", "intensity_statistics", "intensity_histogram", "glcm", "glrlm", "glszm", "ngtdm", "ngldm"]
    image, means = Image.from_dicom(series, "CT"), []
    fine = steps.ImageResampler((1, 1, 1), "linear", "nearest_integer").apply(image)
    for name in names:
        mask = steps.MaskResampler((1, 1, 1), "linear").apply(Image.from_dicom_mask(structures, name, image))
        roi = steps.RoiData(image=fine, morphological_mask=mask)
        for step in (
            steps.IntensityMaskBuilder(),
            steps.Resegmenter((-1000, 3071)),
            steps.TextureDiscretizer(bin_size=25),
            steps.RoiCropper(),
        ):
            roi = step.apply(roi)
        means.append(Radiomics("3D", "MERG").extract_features(roi_data=roi, families=families)["stat_mean"])
    return means


if __name__ == "__main__":
    engine, series, structures, *names = sys.argv[1:]
    seconds = []
    # The first run warms up, unless it is so slow that warming up is beside the point.
    while len(seconds) < 6 and (not seconds or sum(seconds[1:]) + seconds[-1] < 20 or engine == "pictologics"):
        started = time.perf_counter()
        means = globals()[engine](series, structures, names)
        seconds.append(time.perf_counter() - started)
    print(json.dumps({"seconds": min(seconds), "mean_hu": float(sum(means) / len(means))}))
