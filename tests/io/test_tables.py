import openpyxl
import pandas as pd
import pytest

import radlore as rl
from radlore.io.results import write_table
from radlore.io.tables import read_table

CLEAN = "patient,ct,mask,days,drug\n007,a/ct.nii,a/m.nii,12.5,None\nZoë,b/ct.nii,b/m.nii,3,x\n"


def content(path):
    cohort = rl.read_cohort(path)
    return cohort.lesions, cohort.numbers("days").tolist(), cohort.categories("drug").tolist()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace(",", ";").replace("12.5", "12,5"), "cp1252"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        ("Patient list, 2026\n\n" + CLEAN.replace("\n", "\n,,,,\n"), "utf-8-sig"),
        ("sep=;\n" + CLEAN.replace(",", " ; ").replace("/", "\\"), "utf-8"),
        (CLEAN.replace("patient,ct,mask,days", '"Patient","CT","Mask","DAYS "'), "utf-8"),
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(text, encoding, tmp_path):
    (tmp_path / "clean.csv").write_bytes(CLEAN.encode())
    (tmp_path / "other.csv").write_bytes(text.encode(encoding))
    lesions, days, drugs = content(tmp_path / "clean.csv")
    assert ([lesion.patient for lesion in lesions], days, drugs) == (["007", "Zoë"], [12.5, 3], ["none", "x"])
    assert content(tmp_path / "other.csv") == (lesions, days, drugs)


def test_utf_8_is_never_mistaken_for_a_windows_encoding(tmp_path):
    (tmp_path / "c.csv").write_bytes(CLEAN.replace("Zoë", "狠久憾标").encode())
    assert rl.read_cohort(tmp_path / "c.csv").patients == {"007", "狠久憾标"}


def test_a_workbook_is_searched_for_its_table_and_keeps_the_zeros_it_shows(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("data")
    for row in (["Title"], [], ["patient", "ct", "mask", "days"], [7, "a", "b", 1.295], [123.0, "a", "b", 600]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "c.xlsx")
    cohort = rl.read_cohort(tmp_path / "c.xlsx")
    assert (cohort.text("patient").tolist(), cohort.numbers("days").tolist()) == (["007", "123"], [1.295, 600])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("id,scan\n1,a\n", "no header row with a column 'patient': it has id, scan"),
        ("patient,ct\n1,a\n", "no column 'mask'"),
        ("patient,ct,mask\n", "no rows"),
        ("patient,ct,mask,days\n1,a,b,12,5\n", "Line 2 .* has 5 cells"),
        ('patient,ct,mask\n1,"a,b\n2,c,d\n', "quotation mark"),
        ("patient,ct,mask,Mask\n1,a,b,c\n", "2 columns named 'mask'"),
    ],
)
def test_a_broken_table_is_refused_with_the_cause(text, message, tmp_path):
    (tmp_path / "c.csv").write_text(text)
    with pytest.raises(rl.DataError, match=message):
        rl.read_cohort(tmp_path / "c.csv")


def test_formulas_stay_text_in_written_tables_and_read_back_unchanged(tmp_path):
    table = pd.DataFrame({"patient": ["=1+1", "@x", "007"], "score": [-1.5, 2.0, 3.0]})
    for name in ("t.csv", "t.xlsx"):
        write_table(table, tmp_path / name)
        assert read_table(tmp_path / name, ["patient"])["patient"].tolist() == ["=1+1", "@x", "007"]
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == "'=1+1,-1.5"
    assert openpyxl.load_workbook(tmp_path / "t.xlsx").active["A2"].data_type == "s"
