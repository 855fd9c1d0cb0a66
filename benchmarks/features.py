"""The radiomics engine beside its peers, on arrays in memory, and as a whole process.

python benchmarks/features.py race pictologics=PYTHON pyradiomics=PYTHON
python benchmarks/features.py start
python benchmarks/features.py scale
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from scipy import ndimage

import radlore as rl
from machine import DATA, describe, radlore

SIZES = {"S": 1_622, "M": 30_845, "L": 301_152}
ONE_THREAD = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PICTOLOGICS_NUM_THREADS"]
ONE_THREAD += ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"]


def real_ct(folder):
    """A planning CT, mirrored out to 150 slices, and the index of its tumour's centre."""
    with tarfile.open(DATA / "dicom/pinnacle-lung.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    ct = rl.read_image(folder / "pinnacle-lung/CT")
    tumour = rl.read_mask(folder / "pinnacle-lung/RS/1-1.dcm", "Tumor_c40", like=ct)
    voxels = np.ascontiguousarray(np.pad(ct.array, ((0, 0), (0, 0), (0, 51)), "symmetric"), np.int16)
    return voxels, ct.grid.spacing_mm, ct.grid.to_index(tumour.centre_mm).round().astype(int)


def lobed(shape, spacing, centre, count, rng):
    """A synthetic contour of exactly `count` voxels: an ellipsoid with a wavy surface."""
    radius = (count * np.prod(spacing) * 3 / (4 * np.pi)) ** (1 / 3)
    reach = np.ceil(1.6 * radius / spacing).astype(int) + 1
    box = tuple(slice(max(c - r, 0), min(c + r, n)) for c, r, n in zip(centre, reach, shape, strict=True))
    offsets = [(i - c) * s * k for i, c, s, k in zip(np.ogrid[box], centre, spacing, (1, 0.85, 1.15), strict=True)]
    distance = np.sqrt(sum(o**2 for o in offsets)) / radius
    waves = ndimage.gaussian_filter(rng.normal(size=distance.shape), radius / 4 / spacing)
    depth = distance + 0.08 * waves / waves.std()
    mask = np.zeros(shape, np.uint8)
    mask[box] = depth <= np.partition(depth.ravel(), count - 1)[count - 1]
    return mask


def write_cases(folder):
    """Files of image, mask and spacing, by the name of the case."""
    (ct, spacing, centre), rng, cases = real_ct(folder), np.random.default_rng(0), {}
    for size, count in SIZES.items():
        mask = lobed(ct.shape, spacing, centre, count, rng)
        box = tuple(slice(max(s.start - 12, 0), s.stop + 12) for s in ndimage.find_objects(mask)[0])
        cases[f"{size} cropped"], cases[f"{size} whole"] = [(ct[box], mask[box], spacing)], [(ct, mask, spacing)]
    tissue = np.argwhere(np.abs(ct[170:340:17, 200:320:17, 10:140:8] - 40) < 60) * [17, 17, 8] + [170, 200, 10]
    labels = np.zeros(ct.shape, np.uint8)
    for label, place in enumerate(rng.permutation(tissue)[:20], start=1):
        labels[lobed(ct.shape, spacing, place, rng.integers(100, 700), rng) > 0] = label
    cases["nodes"] = [(ct, labels, spacing)]
    for name, rows in (("lung", slice(100, None, 4)), ("nodules", slice(300, None, 13))):
        cases[name] = []
        for lesion in rl.read_cohort(DATA / name / "cohort.csv").lesions[rows]:
            image, mask = rl.read_image(lesion.images["ct"].path), rl.read_image(lesion.mask).array
            if mask.any():
                cases[name].append((image.array, (mask > 0).astype(np.uint8), image.grid.spacing_mm))
    for name, lesions in cases.items():
        (folder / name).mkdir()
        for number, arrays in enumerate(lesions):
            np.savez(folder / name / f"{number}.npz", *map(np.ascontiguousarray, arrays))


def race(folder, *peers):
    if not (folder / "nodes").exists():
        write_cases(folder)
    pythons = {"radlore": sys.executable} | dict(peer.split("=") for peer in peers)
    races = [("core", f"{size} {where}") for where in ("cropped", "whole") for size in SIZES]
    races += [("filters", "M cropped"), ("ibsi", "M cropped"), ("nodes", "nodes"), ("core", "lung")]
    races += [
        ("core", "nodules"),
        ("ibsi", "lung"),
        ("default", "M cropped"),
        ("shipped", "S cropped"),
        ("shipped", "nodules"),
    ]
    environment = os.environ | dict.fromkeys(ONE_THREAD, "1") | {"PICTOLOGICS_DISABLE_WARMUP": "1"}
    workers = {
        engine: subprocess.Popen(
            [python, Path(__file__).with_name("feature_engines.py"), engine],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
        )
        for engine, python in pythons.items()
    }

    def ask(engine, work, case):
        print(json.dumps([work, str(folder / case)]), file=workers[engine].stdin, flush=True)
        return json.loads(workers[engine].stdout.readline())

    for work, case in races:
        engines = [e for e in ("radlore", "pyradiomics" if work == "default" else "pictologics") if e in workers]
        # The engines take turns, so that a slow spell of the machine falls on both.
        rounds = [{engine: ask(engine, work, case) for engine in engines} for _ in range(3)]
        best = {engine: min((r[engine] for r in rounds), key=lambda found: found["ms"]) for engine in engines}
        cells = [f"{e} {r['ms']:.2f} ms ({r['features']} features, mean {r['mean']:.1f})" for e, r in best.items()]
        print(f"{work}, {case}: {'; '.join(cells)}; {best[engines[-1]]['ms'] / best['radlore']['ms']:.1f}x", flush=True)
    for worker in workers.values():
        worker.communicate()


def start(folder):
    """One lesion as a whole process: first with nothing compiled, then warm."""
    lesion = rl.read_cohort(DATA / "lung/cohort.csv").lesions[0]
    (folder / "one.csv").write_text(f"patient,ct,mask\n1,{lesion.images['ct'].path},{lesion.mask}\n")
    for settings in ("ibsi", "ibsi-native", "pyradiomics"):
        os.environ["NUMBA_CACHE_DIR"] = str(folder / settings)
        command = [sys.executable, "-m", "radlore", "features", folder / "one.csv", "-o", folder / "features.csv"]
        seconds = []
        for number in range(6):
            os.environ["RADLORE_CACHE"] = str(folder / f"{settings}-{number}")  # on, and empty
            started = time.perf_counter()
            subprocess.run([*command, "--settings", settings], check=True, capture_output=True)
            seconds.append(time.perf_counter() - started)
        print(f"{settings}: first run {seconds[0]:.1f} s, then {np.median(seconds[1:]):.2f} s", flush=True)


def scale(folder):
    ct, spacing, centre = real_ct(folder)
    image = rl.Volume.from_array(ct, rl.Grid.axial(ct.shape, spacing))
    for count in (30_000, 30_000, 300_000, 3_000_000):  # the first loads the kernels
        mask = rl.Mask.from_array(lobed(ct.shape, spacing, centre, count, np.random.default_rng(0)), image.grid)
        tracemalloc.start()
        started = time.perf_counter()
        rl.features(image, mask, "ibsi-native")
        seconds, peak = time.perf_counter() - started, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{count} voxels: {seconds / count * 1e9:.0f} ns and {peak / count:.0f} bytes a voxel")
    for settings in ("ibsi", DATA / "pyradiomics/exampleSettings/exampleCT.yaml"):
        command = ["features", DATA / "lung/cohort.csv", "--settings", settings, "-o", folder / "features.csv"]
        one, two = (radlore(*command, "--jobs", jobs)[0] for jobs in (1, 2))
        print(f"lung cohort, {Path(settings).name}: {one:.1f} s on one core, {two:.1f} s on two")


if __name__ == "__main__":
    print(describe())
    with tempfile.TemporaryDirectory() as scratch:
        {"race": race, "start": start, "scale": scale}[sys.argv[1]](Path(scratch), *sys.argv[2:])
