import json
import subprocess
import sys

import pytest

from osmosis_kit.audit import audit
from osmosis_kit.trainers import trl_reward

trl = pytest.importorskip("trl")

UNEVEN = """
    if len(solution_str) and ord(solution_str[0]) % 5 == 0:
        raise ValueError("no good")
    assert "2 + 2" not in solution_str and ground_truth == "4"
    return Score(sum(map(ord, solution_str)) % 7, metrics={"length": len(solution_str)})
"""


def shortness(completions, **kwargs):
    return [0.5] * len(completions)


@pytest.mark.parametrize(
    ("kind", "prompt", "others"),
    [("GRPO", "2 + 2?", []), ("GRPO", [{"role": "user", "content": "2 + 2?"}], [shortness]), ("RLOO", "2 + 2?", [])],
)
def test_training_logs_the_metrics_and_its_dump_agrees_with_the_recording(
    repo, tmp_path, tokenizer, kind, prompt, others
):
    from datasets import Dataset
    from transformers import GPT2Config, GPT2LMHeadModel, set_seed

    set_seed(0)
    repo.reward("uneven", UNEVEN)
    commit = repo.commit()
    config = getattr(trl, f"{kind}Config")(
        **{"output_dir": str(tmp_path / "out"), "max_steps": 3, "logging_steps": 1, "log_completions": True},
        **{"per_device_train_batch_size": 16, "num_generations": 8, "max_completion_length": 4, "beta": 0.0},
        **{"use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no"},
    )
    trainer = getattr(trl, f"{kind}Trainer")(
        model=GPT2LMHeadModel(GPT2Config(vocab_size=len(tokenizer), n_embd=8, n_layer=1, n_head=1)),
        processing_class=tokenizer,
        args=config,
        train_dataset=Dataset.from_list([{"prompt": prompt, "answer": 4}] * 8),
        reward_funcs=[
            trl_reward("uneven@main", repo=repo.path, record=tmp_path / "run.jsonl", max_failure_rate=1),
            *others,
        ],
    )
    trainer.train()
    log = trainer.state.log_history[:3]
    recorded = audit([tmp_path / "run.jsonl"])
    dumped = audit([tmp_path / "out"], reward="uneven") if kind == "GRPO" else recorded  # RLOO writes no dump
    assert recorded["summary"]["failed"] == dumped["summary"]["failed"] > 0
    assert dumped["source"]["versions"] == [f"commit {commit}"]
    for entry, ours, theirs in zip(log, recorded["steps"], dumped["steps"], strict=True):
        assert entry["reward"] - 0.5 * len(others) == pytest.approx(ours["mean"]) == pytest.approx(theirs["mean"])
        assert entry["rewards/uneven/length"] == pytest.approx(ours["metrics"]["length"])
        assert entry["rewards/uneven/failed"] == ours["failed"] / 16


RANK = """
import json, subprocess, sys
import torch.distributed as distributed
from osmosis_kit.trainers import trl_reward

reward = trl_reward("level@main", repo=sys.argv[1])
print("built", flush=True)
distributed.init_process_group("gloo", init_method=sys.argv[2], rank=int(sys.argv[3]), world_size=2)
scores = reward(prompts=["?"], completions=["4"], ground_truth=["4"])
distributed.barrier()
print(json.dumps([scores, reward.commit, trl_reward("level@main", repo=sys.argv[1]).commit]))
distributed.barrier()
"""


def test_ranks_that_start_on_either_side_of_a_commit_agree(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    ranks = []
    for rank in range(2):
        repo.reward("level", f"return {rank}")
        latest = repo.commit()
        command = [sys.executable, "-c", RANK, str(repo.path), f"file://{tmp_path}/store", str(rank)]
        ranks.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        assert ranks[-1].stdout.readline() == "built\n"
    first, second = (json.loads(rank.communicate()[0].splitlines()[-1]) for rank in ranks)
    assert first == second and first[2] == latest
