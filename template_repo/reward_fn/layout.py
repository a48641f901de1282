import re

from osmosis_kit import Score, osmosis_reward

TAGS = ("<think>", "</think>", "<answer>", "</answer>")
LAYOUT = re.compile(r"<think>(.*)</think>\s*<answer>(.*)</answer>", re.DOTALL)


@osmosis_reward(range=(0, 1))
def reasoning_format(solution_str: str, ground_truth: str, extra_info: dict | None = None, **kwargs) -> float:
    """Format only: 1 for reasoning in <think> tags and then an answer in <answer> tags, else 0."""
    for tag in TAGS:
        if (count := solution_str.count(tag)) != 1:
            return Score(0.0, reason=f"{tag} appears {count} times")
    parts = LAYOUT.fullmatch(solution_str.strip())
    if not parts:
        return Score(0.0, reason="text outside the tags, or tags out of order")
    if not parts[1].strip() or not parts[2].strip():
        return Score(0.0, reason="empty tags")
    return Score(1.0, reason="well formed")
