"""Fitting a user's table of words to a game: the rules that it implies, and its rows as kinds and symbols."""

from itertools import chain, count, islice
from string import ascii_lowercase

from analysis.core.errors import InputError
from analysis.core.spelling import Alphabet
from experiment.core.settings import Values
from experiment.files.word_tables import WordTable
from experiment.iterated.settings import Settings
from scenarios.kinds import Kinds
from scenarios.talk import Talk

Word = tuple[int, ...]
Row = tuple[int, Word]  # a kind, and a word for it


def implied_rules(table: WordTable, settings: Settings) -> Values:
    """The rules of one of our games that suit the `table`, for those that the user leaves open."""
    lengths = set(map(len, table.words))
    if settings.world.scenario == "signalling":
        varies = settings.signalling.variable_length
        varies = len(lengths) > 1 if varies is None else varies
        rules, silence = {"message_length": max(lengths), "variable_length": varies}, 0 if varies else None
    else:
        rules, silence = {"speech_window": max(lengths)}, 0
    rules["vocabulary"] = max(2, 1 + max(_numbers(table, silence).values()))
    if settings.referent.referents is None:
        return rules | {"attributes": [len(values) for values in table.values]}
    return rules


def fitted(table: WordTable, talk: Talk, may_rename: bool, walks: bool) -> tuple[list[Row], Alphabet | None]:
    """The rows, and their alphabet unless symbols are numbers. The game's attributes may take its names."""
    numbers = _numbers(table, talk.silence)
    if (needed := 1 + max(numbers.values())) > talk.vocabulary:
        raise InputError(
            f"The words of --language need a vocabulary of {needed}, and the game has {talk.vocabulary}. "
            "Raise --vocabulary, or leave it out."
        )
    words = [tuple(map(numbers.__getitem__, word)) for word in table.words]
    if may_rename and not walks and talk.kinds.attributes == tuple(map(len, table.values)):
        # The table is the whole game, so the default names, which mean nothing, must not order it.
        talk.kinds.names = {
            name: _named(name, own) for name, own in zip(table.attributes, table.values, strict=True)
        }
    rows = list(zip(_kinds(table, talk.kinds, may_rename), words, strict=True))
    is_numbered = all(name == str(number) for name, number in numbers.items())
    return rows, None if is_numbered else _alphabet(numbers, table.is_spaced, talk)


def _numbers(table: WordTable, silence: int | None) -> dict[str, int]:
    """Symbols that are numbers keep them, unless one is the game's silence or its end symbol."""
    names = table.symbols
    if all(name.isdecimal() and name == str(int(name)) != str(silence) for name in names):
        return {name: int(name) for name in names}
    return dict(zip(names, (number for number in count() if number != silence), strict=False))


def _alphabet(numbers: dict[str, int], is_spaced: bool, talk: Talk) -> Alphabet:
    """Symbols that the table lacks get names too, since agents may come to use them."""
    names = {number: name for name, number in numbers.items()}
    if talk.silence is not None:
        names[talk.silence] = "·" if "." in numbers else "."
    letters = ascii_lowercase * any(name.isalpha() for name in numbers)
    spare = (name for name in chain(letters, map(str, count())) if name not in numbers)
    lacking = [number for number in range(talk.vocabulary) if number not in names]
    names |= dict(zip(lacking, islice(spare, len(lacking)), strict=True))
    symbols = [names[number] for number in range(talk.vocabulary)]
    return Alphabet(symbols, " " * (is_spaced or max(map(len, symbols)) > 1))


def _kinds(table: WordTable, kinds: Kinds, may_rename: bool) -> list[int]:
    """Each row's kind. Columns go by their names if those are the game's, and otherwise by their order."""
    if len(table.attributes) != len(kinds.attributes):
        raise InputError(
            f"--language has the attributes {', '.join(table.attributes)}, but the game has "
            f"{len(kinds.attributes)}: {', '.join(kinds.names)}. Make them agree, or leave out --attributes."
        )
    order, columns = list(range(len(table.attributes))), table.values
    if set(table.attributes) == set(kinds.names):
        by_name = [table.attributes.index(name) for name in kinds.names]
        if all(len(columns[place]) <= room for place, room in zip(by_name, kinds.attributes, strict=True)):
            order = by_name
    places, names = [], {}
    for place, known in zip(order, kinds.names.values(), strict=True):
        own, names[table.attributes[place]] = _places(
            table.attributes[place], columns[place], known, may_rename
        )
        places.append(own)
    if may_rename:
        kinds.names = names
    found = [
        kinds.number([own[meaning[place]] for place, own in zip(order, places, strict=True)])
        for meaning in table.meanings
    ]
    for meaning in (meaning for meaning, kind in zip(table.meanings, found, strict=True) if kind is None):
        raise InputError(
            f"--language has {' '.join(meaning)}, which is none of the referents. Remove its row."
        )
    return found  # type: ignore[return-value]


def _places(
    attribute: str, values: list[str], known: list[str], may_rename: bool
) -> tuple[dict[str, int], list[str]]:
    """The number of each of a column's `values` among the game's `known` ones, and the names of those."""
    spellings = {name.casefold(): place for place, name in enumerate(known)}
    spellings |= {name.removeprefix(f"{attribute}-"): place for name, place in spellings.items()}
    spellings |= {name: place for place, name in enumerate(known)}
    if all(value in spellings for value in values):
        return {value: spellings[value] for value in values}, known
    if set(values) <= set(map(str, range(len(known)))):
        places = {value: int(value) for value in values}
    elif may_rename and len(values) <= len(known):
        places = {value: place for place, value in enumerate(values)}
    else:
        raise InputError(
            f"--language has {len(values)} values of {attribute}, such as {values[-1]!r}, but the game has "
            f"{len(known)}, such as {known[-1]!r}. Use the game's, by name or by number from 0"
            f"{', or leave out --attributes' * may_rename}."
        )
    named = dict(zip(places.values(), _named(attribute, values), strict=True))
    spare = (name for n in count() if (name := f"{attribute}-{n}") not in named.values())
    return places, [named.get(place) or next(spare) for place in range(len(known))]


def _named(attribute: str, values: list[str]) -> list[str]:
    """A number alone would say little in a meaning's name."""
    return [value if value[0].isalpha() else f"{attribute}-{value}" for value in values]
