"""The forms in which people save a table, each as a function of the frame."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pandas as pd


def text(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def inserted(frame, place, line):
    lines = text(frame).splitlines()
    return "\n".join([*lines[:place], line, *lines[place:]])


def written(method, **options):
    def write(frame):
        stream = io.BytesIO()
        getattr(frame, method)(stream, **options)
        return stream.getvalue()

    return write


def changed(name, change, **options):
    return lambda frame: text(frame.assign(**{name: frame[name].map(change)}), **options)


def zipped(frame):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._trees.csv", "junk")
        archive.writestr("README.md", "Trees.")
        archive.writestr("trees.csv", text(frame))
    return stream.getvalue()


def tarred(frame):
    stream, content = io.BytesIO(), text(frame).encode()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        member = tarfile.TarInfo("trees.csv")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def zstandard(frame):
    import pyarrow

    return pyarrow.compress(text(frame).encode(), "zstd", asbytes=True)


def workbook(frame):
    stream = io.BytesIO()
    with pd.ExcelWriter(stream) as book:
        pd.DataFrame({"Read me": ["Counted in autumn"]}).to_excel(book, sheet_name="Notes")
        pd.DataFrame(columns=["Orchard"]).to_excel(book, sheet_name="Trees", index=False)
        frame.to_excel(book, sheet_name="Trees", index=False, startrow=2, startcol=1)
    return stream.getvalue()


def hidden_first(frame):
    stream = io.BytesIO()
    with pd.ExcelWriter(stream, engine="openpyxl") as book:
        frame.head(50).to_excel(book, sheet_name="Old", index=False)
        frame.to_excel(book, sheet_name="Trees", index=False)
        book.sheets["Old"].sheet_state = "hidden"
    return stream.getvalue()


def as_json(frame, orient):
    return frame.to_json(orient=orient, date_format="iso")


def wrapped(frame):
    rows = json.loads(as_json(frame, "records"))
    return json.dumps({"count": 120, "links": [{"next": None}], "page": {"results": rows}})


def arff(frame):
    head = """% Trees
@RELATION orchard
@ATTRIBUTE height REAL
@attribute 'apples' integer
@attribute soil {clay, loam, 'sablé'}
@attribute planted date "yyyy-MM-dd"
@attribute pruned {yes,no}
@attribute ripe {ready,green}
@data
"""
    return head + text(frame, header=False, na_rep="?").replace("sablé", "'sablé'")


def respelled(frame):
    odd = {3: str.upper, 4: "  {} ".format, 5: "{}.".format, 6: lambda t: t.replace("é", "e\u0301")}
    soil = [odd.get(row % 20, str)(cell) for row, cell in enumerate(frame.soil)]
    ripe = [odd.get(row % 30, str)(cell) for row, cell in enumerate(frame.ripe)]
    return text(frame.assign(soil=soil, ripe=ripe))


FORMS = {
    "semicolons": lambda f: text(f, sep=";"),
    "tabs": lambda f: text(f, sep="\t"),
    "pipes": lambda f: text(f, sep="|"),
    "decimal comma": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal comma": lambda f: text(f, decimal=","),
    "all quoted": lambda f: text(f, quoting=1),
    "lines as cells": lambda f: text(pd.Series(text(f, quoting=2).splitlines()), header=False),
    "padded": lambda f: text(f).replace(",", " , "),
    "trailing separator": lambda f: text(f).replace("\n", ",\n"),
    "crlf": lambda f: text(f).replace("\n", "\r\n"),
    "cr": lambda f: text(f).replace("\n", "\r"),
    "sep line": lambda f: "sep=;\n" + text(f, sep=";"),
    "utf-8 mark": lambda f: text(f).encode("utf-8-sig"),
    "utf-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "utf-16 unmarked": lambda f: text(f).encode("utf-16-le"),
    "windows": lambda f: text(f).encode("cp1252"),
    "title": lambda f: "Trees, autumn count,,,,\n,,,,,\n" + text(f),
    "comments": lambda f: "# by: us; when: today\n# rows: 120\n" + text(f),
    "grouped header": lambda f: "Size,Size,Site,Site,Care,Crop\n" + text(f),
    "units": lambda f: inserted(f, 1, "m,count,,,,"),
    "empty rows": lambda f: inserted(f, 9, "\n,,,,,\n   ") + "\n,,,,,\n\n",
    "repeated header": lambda f: inserted(f, 60, ",".join(f)),
    "total": lambda f: text(f) + f"Total,{f.apples.sum()},,,,\n",
    "footnote": lambda f: text(f) + "Source: our count,,,,,\n",
    "code fence": lambda f: f"```csv\n{text(f)}```\n",
    "row names of R": lambda f: f.to_csv(index_label=False),
    "row names and trailing commas": lambda f: f.to_csv(index_label=False).replace("\n", ",\n"),
    "index of pandas": lambda f: f.to_csv(),
    "markers": lambda f: text(f, na_rep="#N/A"),
    "respelled values": respelled,
    "true and false": changed("pruned", {"yes": "WAHR", "no": "FALSCH"}),
    "thousands commas": changed("apples", "{:,}".format),
    "thousands points": changed(
        "apples", lambda n: f"{n:,}".replace(",", "."), sep=";", decimal=","
    ),
    "thousands spaces": changed("apples", lambda n: f"{n:,}".replace(",", "\u202f")),
    "money": changed("apples", "${:,.2f}".format),
    "exponents": lambda f: text(f, float_format="%.5E"),
    "day first": lambda f: text(f, date_format="%d/%m/%Y"),
    "month first": lambda f: text(f, date_format="%m/%d/%y %I:%M %p"),
    "month names": lambda f: text(f, date_format="%A, %B %d, %Y"),
    "compact dates": lambda f: text(f, date_format="%Y%m%d"),
    "gzip": lambda f: gzip.compress(text(f).encode()),
    "bzip2": lambda f: bz2.compress(text(f).encode(), 5),
    "xz": lambda f: lzma.compress(text(f).encode()),
    "zstandard": zstandard,
    "zip": zipped,
    "tar": tarred,
    "parquet": written("to_parquet"),
    "feather": written("to_feather"),
    "excel": workbook,
    "json lines": lambda f: f.to_json(orient="records", lines=True, date_format="iso"),
    "json array": lambda f: f.to_json(orient="records", indent=1, date_format="iso"),
    "json in a wrapper": wrapped,
    "json with its schema": lambda f: f.to_json(orient="table", index=False),
    "json split": lambda f: f.to_json(orient="split", date_format="iso"),
    "json arrays": lambda f: f"[{json.dumps(list(f))}, {as_json(f, 'values')[1:]}",
    "excel with a hidden sheet": hidden_first,
    "arff": arff,
    "arff with comments": lambda f: arff(f).replace("\n", " % it's so, {1}\n"),
    "arff with tabs": lambda f: arff(f).replace(",", "\t").replace("bute ", "bute\t"),
    "arff with its own dates": lambda f: arff(
        f.assign(planted=f.planted.dt.strftime("%y.%d.%mT%H"))
    ).replace("yyyy-MM-dd", "yy.dd.MM'T'HH"),
}
