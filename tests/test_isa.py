import pytest

from pydynnn import _core


def test_dispatch_reaches_the_build_for_each_instruction_set(isa):
    assert _core.active_lanes() == {"avx512": 16, "avx2": 8}.get(isa, 4)


def test_the_widest_instruction_set_is_the_default():
    assert _core.active_isa() == _core.supported_isas()[-1]


def test_an_unknown_instruction_set_is_refused():
    with pytest.raises(ValueError, match="not 'mmx'"):
        _core.use_isa("mmx")
