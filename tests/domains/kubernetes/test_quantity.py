import pytest
from hypothesis import given
from hypothesis import strategies as st

from restow.domains.kubernetes.quantity import format_amount, thousandths


@pytest.mark.parametrize(
    ("quantity", "expected"),
    [
        ("500m", 500),
        (0.1, 100),
        (2, 2000),
        (".5Ki", 512_000),
        ("1e3", 10**6),
        ("1E", 10**21),
        ("1n", 1),
        ("1.0001", 1001),
    ],
)
def test_reads_quantities_rounding_up(quantity, expected):
    assert thousandths(quantity) == expected


@pytest.mark.parametrize("quantity", ["", "1GB", "1gi", "1K", "-1", "1,5", "1e9999", "Mi", 10**30, 1e300])
def test_refuses_what_kubernetes_refuses(quantity):
    with pytest.raises(ValueError, match=r"not a quantity|negative|larger than"):
        thousandths(quantity)


@given(st.integers(0, 10**9))
def test_formatted_amounts_read_back(amount):
    assert thousandths(format_amount("cpu", amount)) == amount
    assert thousandths(format_amount("memory", amount * 2**20)) == amount * 2**20 * 1000
