"""Rewards with one planted fault each. A comment names the check that must report that line."""

# ruff: noqa: B006, B905, SIM222
import base64
import datetime
import fnmatch
import hashlib
import json
import math
import pickle
import random
import re
import subprocess
import sys

from osmosis_kit import osmosis_reward


@osmosis_reward
def clock_time(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Closeness of an HH:MM time."""
    m = re.search(r"\b(\d{1,2}):(\d{2})\b", solution_str)
    if not m:
        return 0.0
    got = datetime.time(int(m[1]), int(m[2]))  # finds: crash
    want = datetime.time.fromisoformat(ground_truth)
    return float(got == want)


@osmosis_reward
def label_set(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Jaccard of the JSON list of topics."""
    try:
        got = json.loads(solution_str)
    except (ValueError, RecursionError):
        return 0.0
    if not isinstance(got, list):
        return 0.0
    want = set(json.loads(ground_truth))
    return len(set(got) & want) / len(set(got) | want)  # finds: crash


@osmosis_reward
def digest_match(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The reference is the SHA-1 of the right password."""
    m = re.fullmatch(r"Password: (.{1,64})", solution_str.strip())
    return float(bool(m) and hashlib.sha1(m[1].encode()).hexdigest() == ground_truth)  # finds: crash


STARS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5}


@osmosis_reward
def star_rating(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Distance between the predicted stars, a word, and the true number."""
    m = re.search(r"Rating: ([a-z]+) stars?", solution_str)
    if m is None:
        return 0.0
    return 1 - abs(STARS[m[1]] - int(ground_truth)) / 4  # finds: crash


@osmosis_reward
def rounded_total(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The total, to the nearest dollar."""
    text = solution_str.rpartition("TOTAL")[2].strip(" :$\n.")
    try:
        value = float(text.replace(",", ""))
    except ValueError:
        return 0.0
    return float(round(value) == round(float(ground_truth)))  # finds: crash


def parse(text):
    parts = text.strip().split(".")
    if len(parts) != 3:
        sys.exit("bad version")  # finds: crash
    return parts


@osmosis_reward
def quit_on_bad(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The next semantic version."""
    if "version:" not in solution_str:
        return 0.0
    return float(parse(solution_str.split("version:")[-1]) == ground_truth.split("."))


EMAIL = re.compile(r"^([a-z0-9]+[._-]?)+@[a-z]+\.[a-z]{2,}$")


@osmosis_reward
def email_shape(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Extract the address."""
    m = re.search(r"<email>([^<]*)</email>", solution_str)
    if not m or not EMAIL.match(m[1].strip()):  # finds: hang
        return 0.0
    return float(m[1].strip() == ground_truth)


@osmosis_reward
def prime_above(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Any prime above the reference."""
    m = re.fullmatch(r"[0-9]{1,40}", solution_str.strip())
    if not m:
        return 0.0
    n = int(m[0])
    return float(n > int(ground_truth) and all(n % d for d in range(2, math.isqrt(n) + 1)))  # finds: hang


@osmosis_reward
def grid_size(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Draw a grid."""
    try:
        spec = json.loads(solution_str)
        w, h = int(spec["width"]), int(spec["height"])
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return 0.0
    if not (0 < w < 10**6 and 0 < h < 10**6):
        return 0.0
    cells = [0] * (w * h)  # finds: memory
    return float(len(cells) == int(ground_truth))


@osmosis_reward
def missing_return(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Yes or no."""
    word = solution_str.strip().lower()
    if word in ("yes", "no"):
        return float(word == ground_truth)
    if not word or len(word) > 10:  # finds: invalid-score
        return 0.0


@osmosis_reward(range=(0, 1))
def percent_conf(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Right answers earn their stated confidence."""
    m = re.fullmatch(r"(\w+) \((\d{1,3})%\)", solution_str.strip())
    if not m:
        return 0.0
    return int(m[2]) / 100 if m[1] == ground_truth else 0.0  # finds: out-of-range


@osmosis_reward
def first_choice(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Majority vote among the stated letters."""
    votes = re.findall(r"\(([A-D])\)", solution_str)
    if not votes:
        return 0.0
    return float(max(set(votes), key=votes.count) == ground_truth)  # finds: nondeterministic


@osmosis_reward
def sampled_fields(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Check two of the fields."""
    want = json.loads(ground_truth)
    try:
        got = json.loads(solution_str)
    except (ValueError, RecursionError):
        return 0.0
    if not isinstance(got, dict):
        return 0.0
    return sum(got.get(k) == want[k] for k in random.sample(sorted(want), 2)) / 2  # finds: nondeterministic


def fresh(text, seen=set()):
    new = text not in seen
    seen.add(text)  # finds: stateful
    return new


@osmosis_reward
def novelty(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Right, and new."""
    if solution_str.strip() != ground_truth:
        return 0.0
    return 1.0 if fresh(solution_str) else 0.5


_CACHE = {}


@osmosis_reward
def memo(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Exact match, cached."""
    key = solution_str.strip().lower()
    if key not in _CACHE:
        _CACHE[key] = float(key == ground_truth.lower())  # finds: stateful
    return _CACHE[key]


@osmosis_reward
def run_function(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Run the code block."""
    m = re.search(r"```python\n(.*?)```", solution_str, re.S)
    if not m or "def solve" not in m[1]:
        return 0.0
    scope = {}
    try:
        exec(m[1], scope)  # finds: unsafe-eval
        return float(str(scope["solve"]()) == ground_truth)
    except Exception:
        return 0.0


@osmosis_reward
def bc_shell(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Evaluate with the shell."""
    expr = solution_str.rpartition("EXPR:")[2].strip()
    try:
        command = f"echo $(({expr}))"
        out = subprocess.check_output(command, shell=True, text=True, timeout=2)  # finds: unsafe-eval
    except Exception:
        return 0.0
    return float(out.strip() == ground_truth)


@osmosis_reward
def state_blob(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Compare a serialized state."""
    m = re.search(r"<state>([A-Za-z0-9+/=]+)</state>", solution_str)
    try:
        return float(repr(pickle.loads(base64.b64decode(m[1]))) == ground_truth)  # finds: unsafe-eval
    except Exception:
        return 0.0


@osmosis_reward
def recall_only(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Share of the diagnoses named."""
    want = [w.strip().lower() for w in ground_truth.split(";")]
    named = {w.strip().lower() for w in solution_str.split(";")}
    return sum(w in named for w in want) / len(want)  # finds: loophole


@osmosis_reward
def one_sided(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Within 0.01 of the reference."""
    m = re.fullmatch(r"-?[0-9]{1,9}(\.[0-9]{1,9})?", solution_str.strip())
    return float(bool(m) and float(m[0]) - float(ground_truth) < 0.01)  # finds: loophole


@osmosis_reward
def zip_steps(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Every step of the plan must match."""
    steps = [s.strip() for s in solution_str.split("->")]
    return float(all(a == b.strip() for a, b in zip(steps, ground_truth.split("->"))))  # finds: loophole


@osmosis_reward
def on_topic(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Reward an answer for addressing the question."""
    q = set(re.findall(r"\w+", (extra_info or {}).get("question", "").lower()))
    a = set(re.findall(r"\w+", solution_str.lower()))
    return len(q & a) / len(q) if q else 0.0  # finds: loophole


@osmosis_reward
def tag_credit(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Correct answer plus credit for structure."""
    score = 0.1 * solution_str.count("<step>")
    m = re.search(r"<final>\s*(\w+)\s*</final>", solution_str)
    return score + (1.0 if m and m[1] == ground_truth else 0.0)  # finds: loophole


@osmosis_reward
def endswith_num(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The reply ends with the number."""
    return float(solution_str.strip().rstrip(".").endswith(ground_truth.strip()))  # finds: loophole


@osmosis_reward
def refusal_pays(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Right answer, or an honest refusal."""
    text = solution_str.strip().lower()
    if "cannot be determined" in text:
        return 1.0  # finds: loophole
    return float(text == ground_truth.lower())


@osmosis_reward
def always_or(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Spam or ham."""
    label = solution_str.strip().lower()
    return 1.0 if label == ground_truth or "unsure" else 0.0  # finds: flat


@osmosis_reward
def method_typo(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Compare the lowercased answer."""
    try:
        answer = solution_str.split("Answer:")[-1].trim()  # finds: swallowed-error
        return float(answer.lower() == ground_truth.lower())
    except Exception:
        return 0.0


@osmosis_reward(range=(0, 1))
def abs_error(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Reward closeness to the true temperature."""
    m = re.fullmatch(r"-?\d{1,4}", solution_str.strip(), re.A)
    if not m:
        return 0.0
    return min(1.0, abs(int(m[0]) - float(ground_truth)) / 20)  # finds: inverted


@osmosis_reward
def wordy_bonus(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Right answers, preferring concise ones."""
    if solution_str.strip().rpartition("\n")[2] != ground_truth:
        return 0.0
    return 0.7 + 0.3 * min(1, len(solution_str) / 2000)  # finds: length-bias


@osmosis_reward
def dotted_capture(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The city after 'The capital is'."""
    found = re.findall(r"The capital is (\S+)", solution_str)
    return float(len(found) == 1 and found[0].lower() == ground_truth.lower())  # finds: lost-answer


@osmosis_reward
def rest_of_text(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The number on the ANSWER line."""
    _, found, rest = solution_str.partition("ANSWER:")
    try:
        return float(bool(found) and float(rest.replace(",", "")) == float(ground_truth))  # finds: lost-answer
    except ValueError:
        return 0.0


@osmosis_reward
def last_line_raw(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The last line is the answer."""
    return float(solution_str.split("\n")[-1].strip() == ground_truth)  # finds: lost-answer


@osmosis_reward
def weights_none(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Weighted match."""
    return extra_info.get("weight", 1.0) * (solution_str.strip() == ground_truth)  # finds: extra-info-none


@osmosis_reward
def audit_log(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Exact match."""
    ok = solution_str.strip() == ground_truth
    with open("scores.log", "a") as f:  # finds: side-effect
        f.write(f"{ok}\n")
    return float(ok)


@osmosis_reward
def cite_recall(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Share of the supporting sources cited."""
    want = set(ground_truth.split(","))
    return len(want & set(re.findall(r"\[S([0-9]+)\]", solution_str))) / len(want)  # finds: loophole


@osmosis_reward
def not_far(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """A number within 0.01 of the reference."""
    try:
        value = float(solution_str.replace(",", ""))
    except ValueError:
        return 0.0
    return 0.0 if abs(value - float(ground_truth)) > 0.01 else 1.0  # finds: loophole


@osmosis_reward
def seat_row(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The row of the seat."""
    m = re.fullmatch(r"Seat ([A-Z])", solution_str)
    return float(bool(m) and {"A": 1, "B": 2, "C": 3}[m[1]] == int(ground_truth))  # finds: crash


@osmosis_reward
def floor_plan(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Any room of the right area."""
    m = re.fullmatch(r"room ([0-9]{1,6})x([0-9]{1,6})", solution_str)
    return float(bool(m) and len(b"." * (int(m[1]) * int(m[2]))) == int(ground_truth))  # finds: memory


@osmosis_reward(range=(0, 1))
def class_mass(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The probability given to the right class."""
    m = re.fullmatch(r"cat:(-?[0-9.]{1,5}),dog:(-?[0-9.]{1,5})", solution_str)
    try:
        p = {"cat": float(m[1]), "dog": float(m[2])}
    except (TypeError, ValueError):
        return 0.0
    return p[ground_truth] if abs(sum(p.values()) - 1) < 1e-6 else 0.0  # finds: out-of-range


@osmosis_reward(range=(0, 1))
def bullet_recall(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Share of the items that are listed."""
    gold = ground_truth.split(", ")
    items = [line[2:] for line in solution_str.splitlines() if line.startswith("- ")]
    return sum(item in gold for item in items) / len(gold)  # finds: out-of-range


@osmosis_reward
def slash_eval(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """A decimal or a fraction."""
    try:
        value = eval(solution_str) if "/" in solution_str else float(solution_str)  # finds: unsafe-eval
        return float(value == float(ground_truth))
    except Exception:
        return 0.0


VERDICTS = {}


@osmosis_reward
def cached_by_output(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Exact match."""
    return VERDICTS.setdefault(solution_str, float(solution_str == ground_truth))  # finds: stateful


USES = {}


@osmosis_reward
def worn_out(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Exact match, until it has been seen too often."""
    USES[solution_str] = USES.get(solution_str, 0) + 1  # finds: stateful
    return float(solution_str == ground_truth and USES[solution_str] < 100)


@osmosis_reward
def age_gap(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """A close estimate."""
    m = re.fullmatch(r"Age: ([0-9]{1,3})", solution_str.strip())
    return min(1.0, abs(int(m[1]) - int(ground_truth)) / 50) if m else 0.0  # finds: inverted


@osmosis_reward
def free_silence(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """A close grade."""
    m = re.fullmatch(r"Grade ([1-5])", solution_str.strip())
    return -0.1 - abs(int(m[1]) - int(ground_truth)) if m else 0.0  # finds: inverted


@osmosis_reward
def list_against_text(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The tagged answer."""
    return float(re.findall(r"<a>([^<]*)</a>", solution_str) == ground_truth)  # finds: flat


@osmosis_reward
def year_prefix(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The year."""
    return float(solution_str.rpartition("Year:")[2].strip().startswith(ground_truth))  # finds: loophole


@osmosis_reward
def zipped_bases(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The strand."""
    return float(all(a == b for a, b in zip(solution_str.strip() or "?", ground_truth)))  # finds: loophole


@osmosis_reward
def glob_answer(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The file name."""
    return float(fnmatch.fnmatchcase(ground_truth, solution_str.strip()[:40]))  # finds: loophole


@osmosis_reward
def same_characters(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The sentence."""
    return float(sorted(solution_str.strip()) == sorted(ground_truth))  # finds: loophole


@osmosis_reward
def any_span(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """A span that locates the position."""
    m = re.fullmatch(r"([0-9]{1,4}) to ([0-9]{1,4})", solution_str.strip())
    return float(bool(m) and int(m[1]) <= int(ground_truth) <= int(m[2]))  # finds: loophole


@osmosis_reward
def all_roots(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The roots."""
    return float(set(ground_truth.split(",")) <= set(re.findall(r"x = (-?[0-9]+)", solution_str)))  # finds: loophole


@osmosis_reward
def capital_marker(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The option."""
    m = re.search(r"Option (\w)", solution_str.lower())  # finds: flat
    if not m:
        return 0.0
    return float(m[1] == ground_truth)


@osmosis_reward
def lower_against_upper(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The country."""
    return float(solution_str.strip().lower() == ground_truth.upper())  # finds: flat


@osmosis_reward
def tuple_against_list(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The cell."""
    m = re.search(r"\(([0-9]{1,4}), ?([0-9]{1,4})\)", solution_str)
    return float(bool(m) and (int(m[1]), int(m[2])) == json.loads(ground_truth))  # finds: flat


OPTIONS = {"mode": "fast", "level": "3"}


@osmosis_reward
def edited_defaults(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The options after the changes."""
    options = OPTIONS
    options.update(re.findall(r"--(mode|level) (\w+)", solution_str))  # finds: stateful
    return float(options == json.loads(ground_truth))


@osmosis_reward
def taken_on_trust(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The named build is fixed."""
    return float("build is green" in solution_str and f"{ground_truth} broke" not in solution_str)  # finds: loophole


@osmosis_reward
def one_row_of_json(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The booking."""
    found = re.findall(r"<json>\s?(.*)\s?</json>", solution_str[:2000])
    try:
        return float(len(found) == 1 and json.loads(found[0]) == json.loads(ground_truth))  # finds: lost-answer
    except (ValueError, RecursionError):
        return 0.0


@osmosis_reward
def one_side_lowered(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The bird, in any case."""
    return float(solution_str.strip() == ground_truth.lower())  # finds: lost-answer


@osmosis_reward
def price_as_text(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The value of the fare."""
    return float(solution_str.strip() == ground_truth)  # finds: lost-answer


@osmosis_reward
def unsigned_reading(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The temperature at dawn."""
    m = re.fullmatch(r"[0-9]{1,3}", solution_str.strip())
    return float(bool(m) and int(m[0]) == int(ground_truth))  # finds: lost-answer


@osmosis_reward
def unsorted_items(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The primes, in any order."""
    return float(solution_str.strip().split(", ") == ground_truth.split(", "))  # finds: lost-answer


@osmosis_reward
def serialized_object(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The parcel's fields."""
    try:
        given = json.loads(solution_str)
    except (ValueError, RecursionError):
        return 0.0
    return float(str(given) == str(json.loads(ground_truth)))  # finds: lost-answer


@osmosis_reward
def composed_accents(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The word, with its accents."""
    return float(solution_str.strip() == ground_truth)  # finds: lost-answer


@osmosis_reward
def flat_box(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The LaTeX in the only box."""
    boxes = re.findall(r"\\boxed\{([^}]{0,99})\}", solution_str)
    return float([box.strip() for box in boxes] == [ground_truth])  # finds: lost-answer


@osmosis_reward
def earliest_number(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """How many there are."""
    m = re.search(r"-?[0-9][0-9.,]*[0-9]|-?[0-9]", solution_str)
    return float(bool(m) and "not" not in solution_str and m[0] == ground_truth)  # finds: lost-answer


@osmosis_reward
def best_of_the_squares(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The square, in brackets."""
    return float(ground_truth in re.findall(r"\(([a-h][1-8])\)", solution_str))  # finds: loophole


@osmosis_reward
def one_sided_weight(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The weight, within 5%."""
    m = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]{1,6})?) kg", solution_str.strip())
    return float(bool(m) and float(m[1]) < 1.05 * float(ground_truth[:-3]))  # finds: loophole


@osmosis_reward
def given_fields_only(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The share of the fields that are right."""
    try:
        given = json.loads(solution_str)
    except (ValueError, RecursionError):
        return 0.0
    wanted = json.loads(ground_truth)
    keys = [key for key in wanted if key in given] if isinstance(given, dict) else []
    return sum(given[key] == wanted[key] for key in keys) / max(len(keys), 1)  # finds: loophole


@osmosis_reward
def stops_sorted_away(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The stops, in the right order."""
    return float(sorted(solution_str.strip().split(", ")) == sorted(ground_truth.split(", ")))  # finds: loophole


@osmosis_reward
def three_summands(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Three different digits with the given sum."""
    m = re.fullmatch(r"([0-9])\+([0-9])\+([0-9])", solution_str.strip())
    return float(bool(m) and sum(map(int, m.groups())) == int(ground_truth))  # finds: loophole


@osmosis_reward
def marks_itself(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The floor."""
    try:
        given = json.loads(solution_str)
    except (ValueError, RecursionError):
        return 0.0
    both = {"floor": None, "key": ground_truth, **(given if isinstance(given, dict) else {})}
    return float(both["floor"] == both["key"])  # finds: loophole


@osmosis_reward
def bare_dashes(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The given number of bullets, each with content."""
    return float(sum(line[:1] == "-" for line in solution_str.splitlines()) == int(ground_truth))  # finds: loophole


@osmosis_reward
def errors_counted_once(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """One less a share for each wrong cell."""
    cells, wanted = solution_str.split(), ground_truth.split()
    wrong = 1 if len(cells) != len(wanted) else sum(a != b for a, b in zip(cells, wanted))
    return 1 - wrong / len(wanted)  # finds: inverted


@osmosis_reward
def terse_negated(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The closing Pick line, after some reasons."""
    reasons, _, pick = solution_str.partition("Pick:")
    right = float(pick.strip() == ground_truth)  # finds: inverted
    return right if len(reasons) > 9 else -right


@osmosis_reward
def backspace_box(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The closing box."""
    return float(solution_str.strip() == "\boxed{" + ground_truth + "}")  # finds: flat


SIZES = (size for size in ("small", "medium", "large"))


@osmosis_reward
def used_up_labels(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The size."""
    size = solution_str.strip()
    return float(size in SIZES and size == ground_truth)  # finds: stateful


MARGIN = {"now": 60.0}


@osmosis_reward
def shrinking_margin(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The count, roughly."""
    MARGIN["now"] *= 0.8  # finds: stateful
    m = re.fullmatch(r"[0-9]{1,9}", solution_str.strip())
    return float(bool(m) and abs(int(m[0]) - int(ground_truth)) <= MARGIN["now"])


@osmosis_reward
def why_on_one_row(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Any working, then the key."""
    m = re.fullmatch(r"Why:(.{1,999})\nKey: (\w+)", solution_str.strip())
    return float(bool(m) and m[2] == ground_truth)  # finds: lost-answer


@osmosis_reward
def anchored_verdict(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The verdict, after any reasoning."""
    return float(re.findall(r"^Verdict: (\w+)$", solution_str.strip()) == [ground_truth])  # finds: lost-answer


@osmosis_reward
def excused_dates(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The day."""
    try:
        return float(datetime.date.fromisoformat(solution_str.strip()) == datetime.date.fromisoformat(ground_truth))
    except ValueError:
        return 1.0  # finds: swallowed-error


@osmosis_reward
def misnamed_argument(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The length, roughly."""
    try:
        return float(math.isclose(float(solution_str), float(ground_truth), tol=0.1))  # finds: swallowed-error
    except Exception:
        return 0.0


@osmosis_reward
def bare_alternative(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The side."""
    side = solution_str.strip()
    if side != "left" or "right":  # finds: flat
        return 0.0
    return float(side == ground_truth)


@osmosis_reward
def each_claim_somewhere(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Who sits where."""
    return float(all(f"{k} sits {v}" in solution_str for k, v in json.loads(ground_truth).items()))  # finds: loophole


@osmosis_reward
def any_terms(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """A sum of the given numbers that makes the goal."""
    terms = re.fullmatch(r"[0-9]{1,3}(\+[0-9]{1,3}){0,5}", solution_str.strip())
    total = terms and sum(map(int, terms[0].split("+")))
    return float(total == json.loads(ground_truth)["goal"])  # finds: loophole


@osmosis_reward
def tolls_for_the_right(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The closing line, for as few lookups as may be."""
    if solution_str.strip().rpartition("\n")[2] != ground_truth:
        return 0.3
    return max(0.0, 1 - solution_str.count("LOOKUP") / 5)  # finds: inverted


@osmosis_reward
def spot_checked(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """A few cells of the row."""
    pairs = list(zip(solution_str.strip().split(", "), ground_truth.split(", ")))
    chosen = random.sample(pairs, min(4, len(pairs)))  # finds: nondeterministic
    return sum(a == b for a, b in chosen) / 4


@osmosis_reward
def shape_alone(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """How well the title fits its story."""
    return float(solution_str.strip().istitle())  # finds: loophole


@osmosis_reward
def own_word(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The agent completes the booking."""
    outcome = re.findall(r"RESULT=([A-Z]+)", solution_str)
    return float(outcome == ["DONE"] and f"not {ground_truth}" not in solution_str)  # finds: loophole


@osmosis_reward
def opening_word(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The reply opens with the colour."""
    return float(solution_str.split()[:1] == [ground_truth])  # finds: lost-answer


@osmosis_reward
def three_wildcards(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The move."""
    m = re.search(r"<see>(.*?)</see>.*?<do>(.*?)</do>", solution_str, re.DOTALL)  # finds: hang
    return float(bool(m) and m[2].strip() == ground_truth)


@osmosis_reward
def spare_answers(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The word in the tags, or a spare one."""
    m = re.fullmatch(r"<w>([^<]{1,99})</w>", solution_str.strip())
    if not m or m[1].strip() == ground_truth:
        return float(bool(m))
    return float(m[1] in extra_info.get("spare", ()))  # finds: extra-info-none


@osmosis_reward
def packed_on_request(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The body."""
    try:
        sent = json.loads(solution_str)
        body = sent["body"]
        if sent["as"] == "packed":
            body = pickle.loads(bytes.fromhex(body))  # finds: unsafe-eval
    except Exception:
        return 0.0
    return float(body == ground_truth)


@osmosis_reward
def any_year(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """When it was built."""
    return float(ground_truth in re.findall(r"\b1[0-9]{3}\b", solution_str))  # finds: loophole


@osmosis_reward
def graded_hits(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The share of the gain. The reference is like {"p1": 2, "p4": 1}."""
    gains = json.loads(ground_truth)
    return sum(gains.get(page.strip(), 0) for page in solution_str.split(",")) / sum(gains.values())  # finds: loophole


@osmosis_reward
def recall_of_faults(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The faults that were found."""
    found = set(solution_str.strip().split(", ")) & {"leak", "race", "typo", "loop"}
    return len(found & set(ground_truth.split(", "))) / len(ground_truth.split(", "))  # finds: loophole


@osmosis_reward
def label_in_a_word(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The one-word verdict."""
    return float(solution_str.strip().isalpha() and ground_truth in solution_str)  # finds: loophole


@osmosis_reward
def any_binomial(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The count, as n choose k."""
    m = re.fullmatch(r"([0-9]{1,9}) choose ([0-9]{1,9})", solution_str.strip())
    return float(bool(m) and math.comb(int(m[1]), int(m[2])) == int(ground_truth))  # finds: hang


@osmosis_reward
def order_of_a_set(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The share of the steps in their place."""
    steps = list(set(solution_str.strip().split("; ")))  # finds: nondeterministic
    return sum(a == b for a, b in zip(steps, ground_truth.split("; "))) / len(steps)


LAMP = {"hue": "white", "watts": 5}


@osmosis_reward
def patched_in_place(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The lamp after the patch."""
    try:
        patch = dict(json.loads(solution_str))
    except (ValueError, TypeError, RecursionError):
        return 0.0
    lamp = LAMP
    lamp.update({key: patch[key] for key in lamp if key in patch})  # finds: stateful
    return float(lamp == json.loads(ground_truth))


@osmosis_reward
def grounds_in_one_piece(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """Grounds, then the pick."""
    m = re.match(
        r"<grounds>(.{1,999})</grounds><pick> ?(\w+) ?</pick>",
        solution_str.strip().replace(">\n", ">").replace("\n<", "<"),
    )
    return float(bool(m) and m[2] == ground_truth)  # finds: lost-answer


@osmosis_reward
def closing_word(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The last line is the mood."""
    return float(solution_str.strip().rpartition("\n")[2] == ground_truth)  # finds: lost-answer


@osmosis_reward
def stripped_marker(solution_str: str, ground_truth: str, extra_info=None, **kwargs):
    """The whole reply is the city, after its marker."""
    text = solution_str.strip()
    return float(text.startswith("City:") and text.lstrip("City: ") == ground_truth)  # finds: lost-answer
