"""Writing scores as a structured report (TID 1500)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.coding import Code

from radlore.core.version import __version__
from radlore.io.dicom.stacks import Slice, Stack
from radlore.io.dicom.writing import NOTICE, identity_of, item, short_text

_SCHEME = "99RADLORE"  # a private scheme: the standard has no codes for these scores
_NO_UNITS, _MILLIMETRES = Code("1", "UCUM", "no units"), Code("mm", "UCUM", "mm")
_IMAGING = Code("363679005", "SCT", "Imaging procedure")
_DEVICE, _COMMENT = hd.sr.CodedConcept("121007", "DCM", "Device"), Code("121106", "DCM", "Comment")
_SOFTWARE_UID = "2.25.264513870419572086311529730946128537291"


@dataclass(frozen=True)
class Finding:
    """One lesion's results by column and meaning. A number whose column ends in _mm is a length."""

    name: str
    through: Slice
    numbers: Mapping[tuple[str, str], float]
    words: Mapping[tuple[str, str], str]
    comment: str


def measurement_report(stack: Stack, findings: Sequence[Finding]) -> Dataset:
    identity = identity_of(stack)
    evidence = [
        item(**identity, SeriesInstanceUID=header.series, SOPClassUID=header.sop_class, SOPInstanceUID=header.uid)
        for header in {finding.through.header.uid: finding.through.header for finding in findings}.values()
    ]
    software = hd.sr.DeviceObserverIdentifyingAttributes(uid=_SOFTWARE_UID, name="radlore")
    content = hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(observer_device_context=hd.sr.ObserverContext(_DEVICE, software)),
        procedure_reported=_IMAGING,
        imaging_measurements=[_group(finding) for finding in findings],
    )
    report = hd.sr.Comprehensive3DSR(
        evidence=evidence,
        content=content[0],
        series_instance_uid=hd.UID(),
        series_number=901,
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer="radlore",
        software_versions=__version__,
        series_description=f"radlore scores. {NOTICE}",
        is_complete=True,
    )
    report.CodingSchemeIdentificationSequence = [item(CodingSchemeDesignator=_SCHEME, CodingSchemeName="radlore")]
    return report


def _group(finding: Finding) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    header = finding.through.header
    frames = [finding.through.plane.frame + 1] if len(header.planes) > 1 else None
    group = hd.sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=hd.sr.TrackingIdentifier(uid=hd.UID(), identifier=finding.name),
        algorithm_id=hd.sr.AlgorithmIdentification("radlore", __version__),
        source_images=[hd.sr.SourceImageForMeasurementGroup(header.sop_class, header.uid, frames)],
        measurements=[
            hd.sr.Measurement(_code(*name), round(value, 6), _MILLIMETRES if name[0].endswith("_mm") else _NO_UNITS)
            for name, value in finding.numbers.items()
        ],
        qualitative_evaluations=[
            hd.sr.QualitativeEvaluation(_code(*name), _code(value, value)) for name, value in finding.words.items()
        ],
    )
    if finding.comment:
        comment = hd.sr.TextContentItem(_COMMENT, finding.comment, hd.sr.RelationshipTypeValues.CONTAINS)
        group[0].ContentSequence.append(comment)
    return group


def _code(value: str, meaning: str) -> Code:
    return Code(short_text(value), _SCHEME, short_text(meaning))
