from osmosis_kit import Score, osmosis_reward


@osmosis_reward(range=(-1, 0))
def length_penalty(
    solution_str: str, ground_truth: str, extra_info: dict | None = None, budget: int = 2000, **kwargs
) -> float:
    """Length only: 0 up to `budget` characters, falling to -1 at twice that.

    Choose another budget with `--param budget=500`, or with `params={"budget": 500}` in a trainer.
    """
    room = (budget - len(solution_str)) / budget
    return Score(max(-1.0, min(0.0, room)), metrics={"characters": len(solution_str)})
