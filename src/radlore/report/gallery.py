"""The gallery of `check`."""

import pandas as pd

from radlore.report.pages import templates


def gallery_page(table: pd.DataFrame) -> str:
    """Rows with problems first, then by how much they are warned of."""
    ranked = table.assign(row=table.index + 1, failed=table["status"] != "ok", warned=table["warnings"].str.len())
    ranked = ranked.sort_values(["failed", "warned"], ascending=False, kind="stable")
    rows = [{key: value for key, value in row.items() if pd.notna(value)} for row in ranked.to_dict("records")]
    return templates().get_template("gallery.html").render(rows=rows)
