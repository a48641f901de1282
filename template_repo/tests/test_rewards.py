"""For what an examples file cannot say. A decorated reward is an ordinary function."""

import pytest

from osmosis_kit import Skip
from reward_fn.answer import final_answer
from reward_fn.length import length_penalty


def test_a_missing_answer_is_told_from_a_wrong_one():
    assert final_answer("I give up.", "42").reason == "no final answer"
    assert final_answer("#### 41", "42").reason == "wrong number"


def test_an_unreadable_reference_is_skipped_and_not_marked_wrong():
    with pytest.raises(Skip):
        final_answer("#### 42", "see the appendix")


def test_a_long_right_answer_never_loses_to_a_short_wrong_one():
    def total(solution):
        return final_answer(solution, "42") + 0.5 * length_penalty(solution, "42")

    assert total("Checking again. " * 1000 + "\n#### 42") > total("#### 41")
