"""Body-weight SUV, by the rules of IBSI's SUV manual (Vácha et al.)."""

import math
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from pydicom.valuerep import DT

from radlore.core.cohort import SuvInputs
from radlore.core.errors import DataError
from radlore.io.dicom.elements import decimal, items, named, text
from radlore.io.dicom.parsing import Elements

_PHILIPS_TO_SUV, _PHILIPS_TO_BQ_ML, _GE_SCAN_TIME = 0x70531000, 0x70531009, 0x0009100D
_DAY_S, _HOUR_S = 86_400, 3_600


@dataclass(frozen=True)
class Conversion:
    """What to multiply a slice's rescaled values by, and how that was found."""

    factor: float
    rule: str
    uptake_min: float | None = None


def to_suv(image: Elements, first_acquired: str, given: SuvInputs) -> Conversion:
    """For one slice. `first_acquired` is the date and time of the series' earliest."""
    units = text(image, "Units").upper()
    if units == "BQML":
        return _from_activity(image, first_acquired, given, 1.0, "Bq/mL")
    if units == "CNTS" and (factor := decimal(image, _PHILIPS_TO_SUV)) > 0:
        return Conversion(factor, "counts, by Philips' SUV factor")
    if units == "CNTS" and (factor := decimal(image, _PHILIPS_TO_BQ_ML)) > 0:
        return _from_activity(image, first_acquired, given, factor, "counts, by Philips' activity factor")
    if units == "GML" and (kind := text(image, "SUVType").upper() or "BW") == "BW":
        return Conversion(1.0, "already SUV")
    if units == "GML":
        weight_kg, height_cm = _weight_kg(image, given), _height_cm(image, given)
        return Conversion(
            weight_kg / _mass_kg(kind, text(image, "PatientSex"), weight_kg, height_cm), f"from SUV {kind}"
        )
    if units == "CM2ML":
        weight_kg = _weight_kg(image, given)
        surface_cm2 = 71.84 * _height_cm(image, given) ** 0.725 * weight_kg**0.425
        return Conversion(1000 * weight_kg / surface_cm2, "from SUV BSA")
    raise _cannot(f"its {named('Units')} are {units or 'not given'}, with no factor", "Export it in Bq/mL")


def _from_activity(image: Elements, first_acquired: str, given: SuvInputs, to_bq_ml: float, units: str) -> Conversion:
    drug = next(iter(items(image, "RadiopharmaceuticalInformationSequence")), image)
    factor = to_bq_ml * 1000 * _weight_kg(image, given) / _dose_bq(drug, given)
    correction = text(image, "DecayCorrection").upper()
    if correction == "ADMIN":
        return Conversion(factor, f"{units}, corrected to injection")
    half_life_s = decimal(drug, "RadionuclideHalfLife")
    if half_life_s <= 0 or correction not in ("START", "NONE"):
        raise _lacking("RadionuclideHalfLife" if half_life_s <= 0 else "DecayCorrection")
    if correction == "START":
        moment, rule = _scan_start(image, first_acquired, half_life_s)
    else:
        moment, rule = _mean_moment(image, half_life_s), "not corrected: decayed to each slice"
    elapsed_s = _since_injection_s(drug, moment, half_life_s)
    return Conversion(factor * 2 ** (elapsed_s / half_life_s), f"{units}, {rule}", elapsed_s / 60)


def _scan_start(image: Elements, first_acquired: str, half_life_s: float) -> tuple[datetime, str]:
    """The moment that the scanner corrected to. Post-processing often rewrites the series time to a later one."""
    series = _moment(text(image, "SeriesDate"), text(image, "SeriesTime"))
    date, _, clock = first_acquired.partition(" ")
    earliest = _moment(date or text(image, "SeriesDate"), clock)
    if series and (earliest is None or series <= earliest + timedelta(seconds=1)):
        return series, "corrected to the series time"
    if text(image, "Manufacturer").upper().startswith("GE") and (private := _moment(text(image, _GE_SCAN_TIME))):
        return private, "corrected to GE's scan time"
    if not text(image, "FrameReferenceTime"):
        raise _lacking("FrameReferenceTime")
    offset = timedelta(milliseconds=decimal(image, "FrameReferenceTime"))
    return _mean_moment(image, half_life_s) - offset, "corrected to a start found from the frame times"


def _mean_moment(image: Elements, half_life_s: float) -> datetime:
    """When the activity equalled its mean over the frame."""
    start = _moment(text(image, "AcquisitionDate") or text(image, "SeriesDate"), text(image, "AcquisitionTime"))
    rate, duration_s = math.log(2) / half_life_s, decimal(image, "ActualFrameDuration") / 1000
    if start is None or duration_s <= 0:
        raise _lacking("AcquisitionTime" if start is None else "ActualFrameDuration")
    return start + timedelta(seconds=math.log(rate * duration_s / -math.expm1(-rate * duration_s)) / rate)


def _since_injection_s(drug: Elements, moment: datetime, half_life_s: float) -> float:
    dated = _moment(text(drug, "RadiopharmaceuticalStartDateTime"))
    injection = dated or _moment(f"{moment:%Y%m%d}", text(drug, "RadiopharmaceuticalStartTime"))
    if injection is None or (dated is None and half_life_s > 6 * _HOUR_S):
        raise _lacking("RadiopharmaceuticalStartDateTime")
    if injection.time() == time(0):
        raise _cannot("its injection time is 00:00:00, as anonymisers leave it", "Export it again with its times")
    elapsed_s = (moment - injection).total_seconds()
    if half_life_s <= 6 * _HOUR_S:
        # The clock alone decides: the injection may be before midnight, and anonymisers shift dates unevenly.
        elapsed_s = (elapsed_s + _HOUR_S) % _DAY_S - _HOUR_S
    if not -300 <= elapsed_s <= 4 * half_life_s:
        raise _cannot(f"its times put the scan {elapsed_s / 60:.0f} min after the injection", "Correct them")
    return elapsed_s


def _moment(date: str, clock: str = "") -> datetime | None:
    """From a date and a time, or from both in one. Without at least hours and minutes it is no moment."""
    joined = date + clock.replace(":", "")
    return DT(joined).replace(tzinfo=None) if len(date) >= 8 and len(joined) >= 12 else None


def _weight_kg(image: Elements, given: SuvInputs) -> float:
    weight = given.weight_kg or decimal(image, "PatientWeight")
    weight = weight / 1000 if weight > 1000 else weight
    if not 2 <= weight <= 400:
        raise _cannot(f"the patient's weight is {weight or 'missing'}", "Give it in the column pet_weight_kg")
    return weight


def _height_cm(image: Elements, given: SuvInputs) -> float:
    height = given.height_cm or decimal(image, "PatientSize")
    height = height * 100 if height < 3 else height
    if not 40 <= height <= 250:
        raise _cannot(f"the patient's height is {height or 'missing'}", "Give it in the column pet_height_cm")
    return height


def _dose_bq(drug: Elements, given: SuvInputs) -> float:
    dose = given.dose_mbq * 1e6 if given.dose_mbq else decimal(drug, "RadionuclideTotalDose")
    # A dose in the hundreds is in MBq. One under 30 could as well be in mCi, and one in the 100,000s in kBq.
    dose = dose * 1e6 if 30 <= dose < 1e4 else dose
    if not 1e6 <= dose <= 1e10:
        fact = f"the injected dose of {dose:g} has no clear unit" if dose else "the injected dose is missing"
        raise _cannot(fact, "Give it in the column pet_dose_mbq")
    return dose


def _mass_kg(kind: str, sex: str, weight_kg: float, height_cm: float) -> float:
    """The mass that an SUV of another type was divided by."""
    ratio, bmi = (weight_kg / height_cm) ** 2, weight_kg / (height_cm / 100) ** 2
    masses = {
        "LBM": (1.10 * weight_kg - 120 * ratio, 1.07 * weight_kg - 148 * ratio),
        "LBMJAMES128": (1.10 * weight_kg - 128 * ratio, 1.07 * weight_kg - 148 * ratio),
        "LBMJANMA": (9270 * weight_kg / (6680 + 216 * bmi), 9270 * weight_kg / (8780 + 244 * bmi)),
        "IBW": (48.0 + 1.06 * (height_cm - 152), 45.5 + 0.91 * (height_cm - 152)),
    }
    if kind not in masses or sex not in ("M", "F", "O"):
        raise _lacking("SUVType" if kind not in masses else "PatientSex")
    male, female = masses[kind]
    return {"M": male, "F": female, "O": (male + female) / 2}[sex]


def _lacking(keyword: str) -> DataError:
    return _cannot(f"it has no usable {named(keyword)}", "Export it again, with an anonymiser that keeps that")


def _cannot(fact: str, fix: str) -> DataError:
    return DataError(f"The PET cannot be converted to SUV: {fact}. {fix}.", "PET cannot be converted to SUV")
