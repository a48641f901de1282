"""One run over a dataset: each row's results go to the output and into the summaries."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping
from contextlib import closing

from osmosis_kit.errors import JudgeError
from osmosis_kit.results import InvalidRow, Row
from osmosis_kit.scorer import Scorer
from osmosis_kit.scoring.one_pass import Scored, score_rows
from osmosis_kit.scoring.output import Output
from osmosis_kit.scoring.summary import Summary


class Run:
    def __init__(self, scorers: Mapping[str, Scorer]) -> None:
        self._scorers = list(scorers.values())
        self.summaries = [Summary(name, scorer.info.range) for name, scorer in scorers.items()]

    def score(self, rows: Iterable[Row | InvalidRow], output: Output, *, slow: bool = False) -> Generator[Scored]:
        """Yields every row with its results, those of an earlier run too, so a summary always covers the whole file."""
        with closing(score_rows(self._scorers, rows, start=output.kept, slow=slow)) as scored:
            for row, results in scored:
                for result in results:
                    if result.error and result.error.fatal:  # not written, so that a resumed run tries it again
                        raise JudgeError(result.error.message)
                if results:
                    output.write(row, results)
                else:
                    results = output.recall(row)
                for summary, result in zip(self.summaries, results, strict=True):
                    summary.add(result, row)
                yield row, results
        output.finish()
