import pytest

from adsdl.io.report import with_error


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.416203, 0.000121, "0.41620(12)"),
        (12.34, 1.44, "12.3(1.4)"),
        (1465, 25, "1465(25)"),
        (1.234e-7, 5.6e-9, "1.234(56)e-07"),
        (1.0, 0.0996, "1.00(10)"),
        (-0.0001, 0.3, "0.00(30)"),
        (2.5, 0.0, "2.5"),
    ],
)
def test_with_error(value, error, text):
    assert with_error(value, error) == text
