"""How well and how fast `analysis.grammar` finds made-up rules: `python -m benchmarks.grammar`."""

import random
import time
from itertools import product

import analysis
from benchmarks.runs import FIRST_SEED

SEEDS, LETTERS = range(FIRST_SEED, FIRST_SEED + 20), 8


def language(seed: int, values: int, irregular: float) -> tuple[dict, set]:
    """Words from three parts of 1 to 3 symbols, in a random order; and the regular meanings."""
    draw = random.Random(seed)

    def run(shortest: int, longest: int) -> tuple[int, ...]:
        return tuple(draw.choices(range(LETTERS), k=draw.randint(shortest, longest)))

    parts, order = [[run(1, 3) for _ in range(values)] for _ in range(3)], draw.sample(range(3), 3)
    meanings = draw.sample(list(product(range(values), repeat=3)), values**3)
    words = {meaning: sum((parts[at][meaning[at]] for at in order), ()) for meaning in meanings}
    odd = draw.sample(meanings, round(irregular * len(meanings)))
    return words | {meaning: run(3, 9) for meaning in odd}, set(meanings) - set(odd)


def main() -> None:
    for irregular in 0, 0.1:
        said, shuffled = [], []
        for seed in SEEDS:
            words, regular = language(seed, 5, irregular)
            shown, rest = list(words)[:87], regular.intersection(list(words)[87:])
            messages = [words[meaning] for meaning in shown]
            rule = analysis.grammar(shown, messages)
            said.append(sum(rule.say(meaning) == words[meaning] for meaning in rest) / len(rest))
            shuffled.append(analysis.grammar(shown, random.Random(-seed).sample(messages, len(shown))))
        print(
            f"{irregular:.0%} irregular: says at worst {min(said):.2f} of the new regular words. "
            f"Shuffled, covers at most {max(each.coverage for each in shuffled):.2f}, "
            f"and finds {sum(each.found for each in shuffled)}."
        )
    words, started = language(FIRST_SEED, 10, 0.1)[0], time.perf_counter()
    print(
        analysis.grammar(words, words.values()), f"1,000 meanings took {time.perf_counter() - started:.2f} s."
    )


if __name__ == "__main__":
    main()
