import pytest
from hypothesis import given
from hypothesis import strategies as st

from osmosis_kit.trainers.queries import completion_of

CHAT = "<|im_start|>user\nIs the answer 42 or 17?<|im_end|>\n<|im_start|>assistant\n"
LLAMA = "<s>[INST] Is the answer 42 , or 17? [/INST]"


@pytest.mark.parametrize(
    ("query", "prompt", "completion"),
    [
        (CHAT + "17<|im_end|>\n<|endoftext|><|endoftext|>", CHAT, "17"),
        (CHAT + "<|im_end|>", CHAT, ""),
        (CHAT + " <think>a</think>17\n", CHAT, " <think>a</think>17\n"),
        (CHAT + "17</s> or 42<｜end▁of▁sentence｜>", CHAT, "17</s> or 42"),
        (CHAT + "<|begin_of_box|>17<|end_of_box|><|user|>", CHAT, "<|begin_of_box|>17<|end_of_box|>"),
        (CHAT + CHAT + "17", CHAT, CHAT + "17"),
        ("<|begin_of_text|>" + CHAT + "\n17<|eot_id|>", CHAT, "\n17"),
        ("<s><s> [INST] Is the answer 42, or 17? [/INST] 17</s>", LLAMA, " 17"),
        (CHAT[22:] + "17<|im_end|>", CHAT, "17"),
        (CHAT[CHAT.index("<|im_end") :] + "17<|im_end|>", CHAT, "17"),
        ("\ufffd" + CHAT[22:] + "17", CHAT, "17"),
        (
            "<|image_pad|>" * 9 + "What is it?<|end|><|assistant|>A cat",
            "<image>What is it?<|end|><|assistant|>",
            "A cat",
        ),
        ("cafe\u0301 ou the\u0301 ? oui[SEP]", "Café ou thé?", " oui"),
        ("17", "", "17"),
        ("Some other question? 17", CHAT, None),
        ("t is 17", CHAT, None),
    ],
)
def test_the_completion_alone(query, prompt, completion):
    assert completion_of(query, prompt) == completion


def test_end_tokens_of_another_shape():
    assert completion_of("Q17[e~[\n</s>", "Q", ["[e~["]) == "17"


@given(st.text("ab \n", min_size=1), st.text("ab 7\n"))
def test_no_part_of_the_prompt_is_left_however_it_repeats_in_the_answer(prompt, answer):
    assert completion_of(f"<s>{prompt}{answer}</s>", prompt) == answer
