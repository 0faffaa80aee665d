"""Means as a reader sees them."""

from harness.records.number_format import figure, shift


def test_a_mean_just_short_of_one_point_is_not_shown_as_one():
    assert [figure(mean) for mean in (478 / 500, 0.9, 1, 7.56)] == ["0.96", "0.9", "1.0", "7.6"]
    assert shift(0.5, 0.956) == ("0.50", "0.96", "+0.46")
