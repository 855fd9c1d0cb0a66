"""Write feature-reference.md from the engine's own tables: python docs/generate.py"""

from itertools import groupby
from pathlib import Path

from radlore.radiomics.catalogue import EXTRAS, catalogue
from radlore.radiomics.pyradiomics.names import tags

HEAD = """# Feature reference

Made by `python docs/generate.py`. The tags, codes and names are those of the Image Biomarker Standardisation
Initiative (CC BY 4.0), whose reference manual defines each feature under its code. A feature with no code is not
IBSI's. The last column gives PyRadiomics' nearest feature, whose value follows [its own conventions](pyradiomics.md).

A column is a filter's name if there is one, the tag, and for texture an aggregation: `log_1.5mm_cm_contrast_3D_avg`.
"""
DIRECTED = "Ends in `_2D_avg`, `_2D_comb`, `_2_5D_avg`, `_2_5D_comb`, `_3D_avg` or `_3D_comb`."
UNDIRECTED = "Ends in `_2D`, `_2_5D` or `_3D`."
# A title, PyRadiomics' class, and a note.
FAMILIES = {
    "morph": ("Morphology", "shape", "OMBB and MVEE need the family `enclosures`; Moran and Geary, `autocorrelation`."),
    "loc": ("Local intensity", None, ""),
    "stat": ("Intensity statistics", "firstorder", ""),
    "ih": ("Intensity histogram", "firstorder", ""),
    "ivh": ("Intensity-volume histogram", None, ""),
    "cm": ("Co-occurrence", "glcm", DIRECTED),
    "rlm": ("Run length", "glrlm", DIRECTED),
    "szm": ("Size zone", "glszm", UNDIRECTED),
    "dzm": ("Distance zone", None, UNDIRECTED),
    "ngt": ("Neighbourhood grey tone difference", "ngtdm", UNDIRECTED),
    "ngl": ("Neighbouring grey level dependence", "gldm", UNDIRECTED),
    "axial": ("Largest axial section", None, ""),
}


def page() -> str:
    rows = catalogue() | {tag: ("", f"{name} (only when `only` names it)") for tag, name in EXTRAS.items()}
    lines, family_of = [HEAD], lambda tag: tag.partition("_")[0]
    for family, members in groupby(sorted(rows, key=lambda tag: list(FAMILIES).index(family_of(tag))), family_of):
        title, theirs, note = FAMILIES[family]
        # Of two names, the one that is not deprecated is kept.
        names = (
            {f"{family}_{tag}": f"{theirs}_{name}" for name, tag in reversed(tags(theirs).items())} if theirs else {}
        )
        if family == "ih":
            names = {tag: names[tag] for tag in ("ih_entropy", "ih_uniformity")}
        lines += [
            f"## {title}\n",
            *([f"{note}\n"] if note else []),
            "| tag | IBSI | name | PyRadiomics |",
            "|---" * 4 + "|",
        ]
        lines += [f"| `{tag}` | {' | '.join(rows[tag])} | {names.get(tag, '')} |" for tag in members]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("feature-reference.md").write_text(page(), encoding="utf-8")
