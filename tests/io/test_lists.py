import pytest
from hypothesis import given
from hypothesis import strategies as st

from wearlab.glasses.data.celeba_lists import read_list
from wearlab.io.errors import WearlabError
from wearlab.io.lists import read_pairs

PAIRS = [("me.jpg", "red.png"), ("you.jpg", "blue.png")]


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    def write(text):
        (path := tmp_path_factory.mktemp("list") / "list.csv").write_text(text)
        return path

    return write


@pytest.mark.parametrize("separator", [",", " ", "\t"])
@pytest.mark.parametrize(
    "comment", ["#a.jpg{}b.jpg", "  # a.jpg{}b.jpg", '# 5" heels; sale, maybe', "# a garment on a person"]
)
def test_comments_are_not_run(listed, separator, comment):
    rows = [comment.format(separator)] * 3
    assert read_pairs(listed("\n".join([*rows, separator.join(PAIRS[0]), *rows, separator.join(PAIRS[1])]))) == PAIRS


@pytest.mark.parametrize("row", [("a.cr2", "b.cr2"), ("a.avif", "b.xyz")])
def test_a_leading_row_with_an_unknown_suffix_is_a_pair(listed, row):
    assert read_pairs(listed(f"My list\n{','.join(row)}\nme.jpg,red.png")) == [row, PAIRS[0]]


@given(
    order=st.permutations(range(4)),
    header=st.sampled_from([("person", "garment"), ("Model Photo", "Garment Photo"), ("image", "cloth_path")]),
    other=st.sampled_from([("note", "nice"), ("garment_mask", "mask.png")]),
    index=st.sampled_from(["id", "#"]),
)
def test_the_header_says_which_column_is_which(listed, order, header, other, index):
    rows = [(*header, other[0], index), *((*pair, other[1], "7") for pair in PAIRS)]
    assert read_pairs(listed("\n".join(",".join(row[i] for i in order) for row in rows))) == PAIRS


def test_a_header_written_as_a_comment(listed):
    for header in ("# garment person", "#garment person"):
        assert read_pairs(listed(f"{header}\nred.png me.jpg  # was old.jpg\n")) == PAIRS[:1]


@given(order=st.permutations(range(5)), make_up=st.sampled_from(["Heavy Makeup", "heavy-makeup", "Heavy_Makeup"]))
def test_celebas_columns_in_any_order_and_spelling(listed, order, make_up):
    rows = [("image_id", "Eyeglasses", "Male", "Young", make_up), ("1.jpg", "1", "-1", "-1", "1")]
    path = listed("\n".join(",".join(row[i] for i in order) for row in rows))
    assert read_list(path, "attributes") == {"1": [1, -1, -1, 1]}


def test_celebas_other_lists_follow_their_headers(listed):
    assert read_list(listed(",partition,image_id\n0,2,img/1.jpg\n"), "partition") == {"1": [2]}
    assert read_list(listed("77 1.jpg\n"), "identity") == {"1": [77]}
    landmarks = "image_id,righteye_x,righteye_y,lefteye_x,lefteye_y\n1.jpg,3,4,1,2\n"
    assert read_list(listed(landmarks), "landmarks") == {"1": [1, 2, 3, 4]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Bald Eyeglasses Smiling\n1.jpg 1 1 -1\n2.jpg 1 -1\n", "line 3"),
        ("Eyeglasses Male\n1.jpg 1 7\n", "line 2"),
        ("Eyeglasses\n1.jpg 1\n1.jpg -1\n", "line 3: an earlier row"),
        ("Bald Eyeglasses Heavy Makeup\n1.jpg 1 -1 1\n", "one title for each column"),
    ],
)
def test_rows_that_would_be_misread_are_refused(listed, text, cause):
    with pytest.raises(WearlabError, match=cause):
        read_list(listed(text), "attributes")
