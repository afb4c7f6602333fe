"""Work side by side gives what a plain loop gives."""

import pytest

from lmnet.runtime.threads import each, in_order, threads


@pytest.mark.parametrize("mapper", [each, in_order])
def test_results_keep_their_order_and_errors_come_through(mapper):
    with threads(3):
        nested = mapper(lambda n: sum(mapper(abs, range(n))), range(50))
        assert list(nested) == [sum(range(n)) for n in range(50)]
        for bad in range(0, 50, 7):
            with pytest.raises(ZeroDivisionError):
                list(mapper(lambda n: 1 / n, range(-bad, 50 - bad)))
