"""How a CT was made, in the few respects that move a model's score."""

import re

from radlore.io.dicom.elements import items, of_frame, text
from radlore.io.dicom.parsing import Elements

# Only these fixed words are kept of a description, which may hold names and dates.
_PHASES = {
    "minimum projection": r"min-?ip",
    "maximum projection": r"mip|max-?ip",
    "4d average": r"ave|avg|average|ave-?ip|aip|mean",
    "4d phase": r"\d+(\.\d+)? ?%|gated",
}
_NO_CONTRAST = re.compile(r"$|(no|none?|n|0|native?|without|ohne|sans)\b")
_ITERATIVE_STRENGTH = re.compile(r"(asir(-v)?|\bar|\bss) ?\d+ ?%|\d+ ?% ?asir")  # a percentage that is no phase


def ct_protocol(image: Elements) -> dict[str, str]:
    agent = text(image, "ContrastBolusAgent").casefold()
    contrast = not _NO_CONTRAST.match(agent) or bool(items(image, "ContrastBolusAgentSequence"))
    words = " ".join(text(image, keyword) for keyword in ("SeriesDescription", "ImageComments", "ImageType")).casefold()
    words = _ITERATIVE_STRENGTH.sub("", words)
    phases = (name for name, pattern in _PHASES.items() if re.search(rf"(?<![a-z])({pattern})(?![a-z])", words))
    return {
        "ct_contrast": "given" if contrast else "not recorded",
        "ct_kernel": text(of_frame(image, 0, "CTReconstructionSequence"), "ConvolutionKernel").casefold(),
        "ct_phase": next(phases, "3d"),
    }
