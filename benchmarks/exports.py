"""From DICOM on disk to features, cohort tables and written results.

python benchmarks/exports.py features pictologics=PYTHON mirp=PYTHON zrad=PYTHON
python benchmarks/exports.py index
python benchmarks/exports.py predict MODEL
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

import radlore as rl
from machine import DATA, describe, radlore
from radlore.io.dicom.folders import contents, find_stack
from radlore.io.dicom.structure_writer import Roi, structure_set, traced
from radlore.io.dicom.writing import save
from radlore.synthetic.anatomy import depth_in_ellipsoid


def real_export(folder):
    """A real 512 x 512 x 99 planning CT with its tumour, and a second structure set of 20 synthetic nodes."""
    with tarfile.open(DATA / "dicom/pinnacle-lung.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    export = folder / "pinnacle-lung"
    ct, rng, rois = rl.read_image(export / "CT"), np.random.default_rng(0), []
    tissue = np.argwhere(np.abs(ct.array[200:312, 200:312, 10:89] - 40) < 30) + np.array([200, 200, 10])
    for number, centre in enumerate(rng.choice(tissue, 20), start=1):
        box = tuple(slice(c - n, c + n) for c, n in zip(centre, (12, 12, 5), strict=True))
        inside = depth_in_ellipsoid(ct.grid.crop(box), ct.grid.to_mm(centre), rng.uniform(4, 9, 3)) > 0
        rois.append(Roi(f"node{number}", (255, 0, 0), traced(rl.Mask.from_array(inside, ct.grid, box), np.arange(99))))
    save(structure_set(find_stack(contents(export / "CT")), rois, "Nodes", "Synthetic"), export / "nodes.dcm")
    return export


def features(folder, *peers):
    export, pythons = real_export(folder), {"radlore": sys.executable} | dict(peer.split("=") for peer in peers)
    cases = {
        "one tumour": ("RS/1-1.dcm", ["Tumor_c40"]),
        "20 nodes": ("nodes.dcm", [f"node{n + 1}" for n in range(20)]),
    }
    for case, (structures, names) in cases.items():
        results = {}
        for engine, python in pythons.items():
            command = [
                python,
                Path(__file__).with_name("engines.py"),
                engine,
                export / "CT",
                export / structures,
                *names,
            ]
            found = results[engine] = json.loads(
                subprocess.check_output(command, env=os.environ | {"PICTOLOGICS_DISABLE_WARMUP": "1"}).splitlines()[-1]
            )
            ratio = found["seconds"] / results["radlore"]["seconds"]
            print(
                f"{case}, {engine}: {found['seconds']:.3f} s, {ratio:.1f}x; mean {found['mean_hu']:.1f} HU", flush=True
            )


def index(folder):
    """Copies of the real export under new patient IDs, cut to 64 KB a slice, since pixels are never read."""
    export, made = real_export(folder), 0
    files = {f"CT/{path.name}": path.read_bytes()[:65_536] for path in export.glob("CT/*")}
    files["RS.dcm"] = (export / "RS/1-1.dcm").read_bytes()
    for patients in (60, 600):
        for number in range(made, made := patients):
            (folder / f"many/{number}/CT").mkdir(parents=True)
            for name, content in files.items():
                (folder / f"many/{number}/{name}").write_bytes(content.replace(b"113_HM10395", b"%011d" % number))
        for jobs in (1, 2):
            options = ["--roi", "Tumor*", "--jobs", jobs, "--overwrite", "-o", folder / "cohort.csv"]
            (seconds, peak_gb), count = radlore("index", folder / "many", *options), patients * len(files)
            print(f"{count} files, {jobs} core(s): {count / seconds:.0f} files/s, {peak_gb:.2f} GB", flush=True)


def predict(folder, model):
    export = real_export(folder)
    for roi in ("LN*", "node*"):
        seconds = min(radlore("predict", model, export, "--roi", roi, "-o", folder / "out")[0] for _ in range(2))
        print(f"--roi {roi}: {seconds:.1f} s to {len(list(folder.glob('out/dicom/*/*.dcm')))} DICOM files")


if __name__ == "__main__":
    print(describe())
    with tempfile.TemporaryDirectory() as scratch:
        {"features": features, "index": index, "predict": predict}[sys.argv[1]](Path(scratch), *sys.argv[2:])
