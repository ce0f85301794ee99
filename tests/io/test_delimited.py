import csv

import numpy as np
import pytest

from junoopt.errors import InputError
from junoopt.io import delimited
from junoopt.io.delimited import TextTable
from junoopt.io.formats import open_table
from junoopt.io.paths import Location

HEADER = "energy,x,n,label\n"
BODY = "1.5,-2.25,1200,γ\n1234.5,0.125,3,h\n2.75,3.5,45000,γ\n"
CLEAN = HEADER + BODY
EXPECTED = {
    "energy": [1.5, 1234.5, 2.75],
    "x": [-2.25, 0.125, 3.5],
    "n": [1200, 3, 45000],
    "label": ["γ", "h", "γ"],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
QUOTED = "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines())


@pytest.fixture
def read(tmp_path):
    def read(content, columns=tuple(EXPECTED), names=None):
        path = tmp_path / "a.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        chunks = list(open_table(Location(path), names).chunks(list(columns)))
        return {name: [value for chunk in chunks for value in chunk[name]] for name in columns}

    return read


SAVED = {
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas in quotes": QUOTED.replace(".", ","),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.encode("utf-16"),
    "title": "Run 7, second try\n\n" + CLEAN,
    "padded title": "Run 7;;;\n;;;\n" + GERMAN,
    "title in Latin-1": "Énergie\n".encode("latin-1") + CLEAN.encode(),
    "export details": "Run,7,,\nOperator,Nobody,,\n" + CLEAN,
    "group names": "truth,,reconstruction,\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "other case and spaces": "ENERGY , X,N ,Label\n" + BODY.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": HEADER + BODY.replace("\n", ",\n"),
    "quotes": QUOTED,
    "aligned with spaces": "  " + CLEAN.replace(",", "   ").replace("\n", " \n "),
    "numpy.savetxt": "# made by hand\n# " + CLEAN.replace(",", " ") + "# the end\n",
    "pandas index": "," + HEADER + "".join(f"7,{line}\n" for line in BODY.splitlines()),
    "no last line end": CLEAN.strip(),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them_give_the_clean_result(form, read):
    assert read(SAVED[form]) == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BODY, "has no header: line 1 holds data.*data.columns"),
        (CLEAN.replace("0.125", "#DIV/0!"), "line 3: '#DIV/0!' in column 'x' is not a number"),
        (CLEAN.replace("\n1234.5", '\n\n"1,234.5"'), "line 4: '1,234.5' in column 'energy'"),
        (GERMAN.replace("1200", "1.200"), "line 2: '1.200' in column 'n'"),
        (CLEAN.replace("1234.5", "1,234.5"), "line 3: has 5 fields, but the other lines have 4"),
        (CLEAN + "7.5,1\n", "line 5: has 2 fields"),
        (CLEAN.replace(",h", ',"h'), "line 3: .*quote"),
        (HEADER + "MeV,m,,\n" + BODY, "line 2: 'MeV' in column 'energy'"),
        (HEADER + "MeV,m,hits,text\n" + BODY, "lines 1 and 2 could both be the header"),
        ("energy;n\n1,500;3\n2,250;4\n", "line 2: '1,500' could be 1500"),
        (CLEAN.replace("x", "n"), "more than one column is named 'n'"),
        (CLEAN.replace("energy,x", "Energy,ENERGY"), "has no column 'energy'"),
        (CLEAN.replace("γ", "é").encode("latin-1"), "line 2: column 'label' is not in UTF-8"),
        (b"PK\3\4\0\0" + bytes(range(256)), "is not text"),
        ("\n \n", "is empty"),
    ],
)
def test_doubt_and_damage_are_named(content, cause, read):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_given_names_serve_a_file_with_no_header(read):
    names = list(EXPECTED)
    assert read(BODY, names=names) == read("A title\n" + BODY, names=names) == EXPECTED
    assert read(CLEAN, names=names[::-1]) == EXPECTED
    assert np.isnan(read(",,,h\n" + BODY, names=names)["x"]).tolist() == [True] + [False] * 3
    with pytest.raises(InputError, match="has 4 columns, but 3 names"):
        read(BODY, names=names[:3])
    with pytest.raises(InputError, match="line 1: is a header, without the given name 'y'"):
        read(CLEAN, names=["energy", "y", "n", "label"])


def test_a_fault_far_down_is_found_on_its_line_but_only_in_a_needed_column(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1000)
    content = CLEAN + BODY * 500 + "1,oops,2.5,h\n" + BODY
    assert read(content, ["n"])["n"] == EXPECTED["n"] * 501 + [2.5] + EXPECTED["n"]
    with pytest.raises(InputError, match="line 1505: 'oops' in column 'x'"):
        read(content)


def test_unsigned_64_bit_numbers_keep_their_digits(read):
    assert read(f"n,x\n{2**64 - 1},1e19\n3,2.5\n", ["n", "x"]) == {
        "n": [2**64 - 1, 3],
        "x": [1e19, 2.5],
    }


def test_without_a_header_columns_are_numbered(tmp_path):
    (tmp_path / "positions.csv").write_text("0\t1.5\t2\n\n1\t-3\t4\n")
    table = TextTable(Location(tmp_path / "positions.csv"), None, needs_names=False)
    [chunk] = table.chunks(list(table.names))
    np.testing.assert_equal(chunk, {"0": [0, 1], "1": [1.5, -3], "2": [2, 4]})


@pytest.mark.parametrize("seed", range(60))
def test_random_tables_survive_any_form(seed, read, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 200)
    random = np.random.default_rng(seed)
    rows, separator = random.integers(2, 60), random.choice(list(",;\t|"))
    table = {f"x{at}": random.normal(size=rows) * 100 for at in range(random.integers(1, 6))}
    table["x0"][2:][random.random(rows - 2) < 0.2] = np.nan
    table["note"] = random.choice(["a", "b c", "d,e", "f;g", 'h "i"', "it's", "j\nk"], rows)
    mark = random.choice([".", ","])
    with (tmp_path / "written").open("w", newline="") as file:
        writer = csv.writer(file, delimiter=separator, quoting=random.choice([0, 1]).item())
        if random.random() < 0.5:
            writer.writerow(["A title"] + [""] * (len(table) - 1) * random.integers(2))
        writer.writerow(table)
        for row in zip(*table.values(), strict=True):
            writer.writerow([str(cell).replace(".", mark).replace("nan", "") for cell in row])
    found = read((tmp_path / "written").read_bytes(), table)
    np.testing.assert_equal(found, {name: list(values) for name, values in table.items()})
