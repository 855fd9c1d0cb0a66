"""Write the two reference pages from the code's own tables: python docs/generate.py"""

import json
from itertools import groupby
from pathlib import Path

import radlore as rl
from radlore.core.settings import Settings
from radlore.radiomics.catalogue import EXTRAS, catalogue
from radlore.radiomics.pyradiomics.names import tags

HEAD = """# Feature reference

Made by `python docs/generate.py`. The tags, codes and names are those of the Image Biomarker Standardisation
Initiative (CC BY 4.0), whose reference manual defines each feature under its code. A feature with no code is not
IBSI's. The last column gives PyRadiomics' nearest feature, whose value follows [its own conventions](pyradiomics.md).

A column is a filter's name if there is one, the tag, and for texture an aggregation: `log_1.5mm_cm_contrast_3D_avg`.
"""
SETTINGS_HEAD = """# Settings reference

Made by `python docs/generate.py`. In a [settings file](runs.md#settings), `training.epochs` is `epochs` under
`[training]`. Filters have [a table of their own](features.md#filters).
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


def features_page() -> str:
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


def settings_page() -> str:
    lines = [SETTINGS_HEAD]
    for title, kind, names in [
        ("Deep Profiler", "outcome", ("default", "paper")),
        ("Node classifier", "nodes", ("default", "paper")),
        ("Features", "features", ("ibsi", "ibsi-native")),
        ("PyRadiomics' parameters", "features", ("pyradiomics",)),
    ]:
        header = f"| setting | {' | '.join(f'`{name}`' for name in names)} | meaning |"
        lines += [f"## {title}\n", header, "|---" * (len(names) + 2) + "|"]
        lines += [*setting_rows([rl.preset(kind, name) for name in names]), ""]
    return "\n".join(lines)


def setting_rows(presets: list[Settings], prefix: str = "") -> list[str]:
    rows = []
    for name, field in type(presets[0]).model_fields.items():
        values, meaning = [getattr(preset, name) for preset in presets], " ".join((field.description or "").split())
        if name in ("features", "pet", "image"):
            rows.append(
                f"| `{name}` |{' |' * len(values)} {meaning} As under {'Features' if name == 'features' else '`ct`'}. |"
            )
        elif isinstance(values[0], Settings):
            rows += setting_rows(values, f"{prefix}{name}.")
        else:
            shown = (json.dumps(value).replace("Infinity", "inf") for value in values)
            rows.append(f"| `{prefix}{name}` | {' | '.join(shown)} | {meaning} |")
    return rows


PAGES = {"feature-reference.md": features_page, "settings-reference.md": settings_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        Path(__file__).with_name(file).write_text(page(), encoding="utf-8")
