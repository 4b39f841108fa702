import pytest

from bagwood.io.tables import distinct

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1,2,3\n4,5,6\n", ["column1", "column2", "column3"], 2),
        ("p,x\ne,x\np,b\n", ["column1", "column2"], 3),
        ("colour,shape\nred,round\n", ["colour", "shape"], 1),
        ("land,2019,2021\nChad,5,7\nPeru,8,2\n", ["land", "2019", "2021"], 2),
        ("0,1,2\n0.5,3,4\n", ["0", "1", "2"], 1),
        (",a\n0,5\n1,7\n", ["column1", "a"], 2),
        ("a,a,a_2\n1,2,3\n", ["a", "a_3", "a_2"], 1),
        ('"len" "wt"\n"1" 1.5 20\n"2" 2.5 30\n', ["row_names", "len", "wt"], 2),
        ('"len"\n"1" 1.5\n"2" 2.5\n', ["row_names", "len"], 2),
        ('"a" "b"\n"p q" "x" "y"\n"r" "z" "w"\n', ["row_names", "a", "b"], 2),
        ("s1\ts2\nTP53\t1\t2\nMYC\t3\t4\n", ["row_names", "s1", "s2"], 2),
        ('"Harvest"\n"plot","kg"\n"a",1\n"b",2\n', ["plot", "kg"], 2),
        ("Weights of fish\n\nlen  wt  age\n1.5  20    3\n2.5  30    4\n", ["len", "wt", "age"], 2),
        ("surgery,age\nTotal,50\nSubtotal,61\nSubtotal,47\nTotal,70\n", ["surgery", "age"], 4),
        (
            "land,town,n\nN,a,1\nN,b,2\nN,Subtotal,3\nS,c,4\nS,Sub-total,4\nTotal,,7\n",
            ["land", "town", "n"],
            3,
        ),
        (
            "land,n\nNorth,1\nNorth,2\nNorth Total,3\nSouth,4\nSouth Total,4\nGrand Total,7\n",
            ["land", "n"],
            3,
        ),
        ("Harvest\nlen wt\n1 2\n3 4\n", ["len", "wt"], 2),
        ("# a comment\n# and one more\nx y z\n1 2 3\n", ["x", "y", "z"], 1),
        ("#,name\n1,Al\n2,Bo\n", ["#", "name"], 2),
        ("k,x,n\na,u,1\nb,v,2\nTotal,,3\nc,u,4\nTotal,,4\n", ["k", "x", "n"], 3),
        ("sex,n\nMen,1\nTotal,3\nMen,4\nTotal,9\n", ["sex", "n"], 4),
        ("x\n1\n2\n", ["x"], 2),
        ("400.5,401,401.5,y\n3,2,4,a\n1,5,7,b\n", ["400.5", "401", "401.5", "y"], 2),
        ("grade,n\nGood,2\nAverage,1\n", ["grade", "n"], 2),
        ("name,n\nAl Lee,2\nBo Ray,\n", ["name", "n"], 2),
        ("name;note\nx;a, b, c\ny;d, e, f\n", ["name", "note"], 2),
        ("name,tags\nx,a;b\ny,c;d\n", ["name", "tags"], 2),
        ("id,x\n#1,2\n#2,3\n", ["id", "x"], 2),
        ("kind,n\nTotal,2\nPart,1\nTotal,5\n", ["kind", "n"], 3),
    ],
)
def test_headers(read, content, names, rows):
    frame = read(content)
    assert (list(frame), len(frame)) == (names, rows)


def test_the_header_line_can_be_given(read):
    assert list(read("a,b\n5,7\n1,2\n", header_line=2)) == ["5", "7"]
    assert len(read("a,b\nc,d\n", header_line=0)) == 2


def test_blank_rows_are_noted_only_within_the_table(read):
    assert "line 3" in read("a,b\n1,2\n,\n3,4\n").attrs["notes"][0]
    assert not read("a,b\n1,2\n3,4\n,\n").attrs["notes"]


def test_repeated_names_are_numbered_past_those_that_are_taken():
    assert distinct(["a", "a", "a_2", "a", "a_2"]) == ["a", "a_3", "a_2", "a_4", "a_2_2"]
    assert len(set(distinct(["a"] * 100_000))) == 100_000


@pytest.mark.parametrize("row", ["TOTAL,,,,3", "x total,,,,3", "Total x,,,,3", ",,,Subtotal,3"])
def test_subtotals_in_any_case_and_column(read, row):
    frame = read(f"a,b,c,d,n\nx,u,u,u,1\nx,u,u,u,2\n{row}\ny,u,u,u,4\n")
    assert frame["n"].tolist() == [1, 2, 4]


def test_unquoted_row_names_of_a_subset(read):
    assert read("len wt\n3 1.5 20\n7 2.5 30\n")["wt"].tolist() == [20, 30]
