import re
from decimal import Decimal

from osmosis_kit import Score, Skip, osmosis_reward

# "#### 18", "A: 18", "Answer: 18", "The answer is 18", "<answer>18</answer>" or "\boxed{18}".
MARKER = re.compile(r"####|^A:|answer:|answer is:?|<answer>|\\boxed\{", re.IGNORECASE | re.MULTILINE)
# Every repetition is bounded, so that no answer can make the match slow or the number huge.
NUMBER = re.compile(r"-?(?:(?:[0-9]{1,3}(?:,[0-9]{3}){1,9}|[0-9]{1,30})(?:\.[0-9]{1,30})?|\.[0-9]{1,30})")


def read_number(text: str) -> Decimal | None:
    """The number that `text` states, if it states one and nothing else."""
    text = text.replace("$", "").strip().rstrip(" .!}*").lstrip(" *\\(")
    return Decimal(text.replace(",", "")) if NUMBER.fullmatch(text) else None


def stated_answers(solution: str) -> list[str]:
    """The rest of the line after each marker, outside the model's thinking."""
    after_markers = MARKER.split(solution.rpartition("</think>")[2])[1:]
    answers = (text.strip().partition("\n")[0].partition("</answer>")[0] for text in after_markers)
    return [answer for answer in answers if answer.strip(" $*\\(")]


@osmosis_reward(range=(0, 1))
def final_answer(solution_str: str, ground_truth: str, extra_info: dict | None = None, **kwargs) -> float:
    """1 if the answer that the model states is the reference number, else 0."""
    expected = read_number(ground_truth)
    if expected is None:
        raise Skip("the ground truth is not a number")
    stated = {read_number(answer) for answer in stated_answers(solution_str)}
    if not stated:
        return Score(0.0, reason="no final answer")
    if len(stated) > 1:  # otherwise the model learns to list guesses
        return Score(0.0, reason="several different answers")
    if stated == {None}:
        return Score(0.0, reason="the final answer is not a number")
    return Score(1.0, reason="correct") if stated == {expected} else Score(0.0, reason="wrong number")
