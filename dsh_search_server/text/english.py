"""What `any` knows of English: the words that say nothing, and the forms that a word can take."""

from functools import lru_cache

import Stemmer

_STOP_WORDS = """
    a about after again all also am among an and any anything are around as at be because been before being both but
    by can cannot could did do does doing done during each ever for from had has have having he her here hers him his
    how i if in into is it its just like likely many may me might more most much my no nor not of off on once only or
    other our out over own same shall she should since so some something such than that the their them then there
    these they thing things this those through to too toward towards under until up upon us very was we were what when
    where whether which while who whom whose why will with within without would you your
"""
# Forms that a stemmer cannot connect, each group starting with the regular one.
_IRREGULAR = """
    become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught child/children
    choose/chose/chosen come/came draw/drew/drawn drive/drove/driven eat/ate/eaten fall/fell/fallen feel/felt
    find/found fly/flew/flown forget/forgot/forgotten freeze/froze/frozen get/got/gotten give/gave/given
    go/goes/went/gone grow/grew/grown hang/hung hear/heard hide/hid/hidden hold/held index/indices keep/kept
    know/knew/known lead/led lose/lost make/made mean/meant meet/met override/overrode/overridden
    overwrite/overwrote/overwritten pay/paid person/people rebuild/rebuilt rerun/reran rewrite/rewrote/rewritten
    run/ran say/said see/saw/seen sell/sold send/sent sleep/slept speak/spoke/spoken spend/spent stick/stuck
    take/took/taken teach/taught tell/told think/thought throw/threw/thrown understand/understood win/won
    write/wrote/written
"""
_ENDINGS = """
    e s es ed ing ings y ies ied ying ion ions ate ated ation ations ment ments er al ity ive ly ful ness ance ence
    ency encies ent able
"""

_stem = Stemmer.Stemmer("english", 0).stemWord
STOP_WORDS = frozenset(_STOP_WORDS.split())
CONTRACTIONS = frozenset({"s", "d", "ll", "m", "re", "ve"})
_GROUP_OF = {_stem(form): group.split("/") for group in _IRREGULAR.split() for form in group.split("/")}


@lru_cache(maxsize=1024)
def inflections(word: str) -> list[str]:
    """Spell out a word's other forms, since the index holds words as they were written."""
    if not (word.isascii() and word.isalpha()):
        return [word]
    group = _GROUP_OF.get(_stem(word), [word])
    stem = _stem(group[0])
    forms = {base + ending for base in (stem, stem.rstrip("ei"), group[0]) for ending in ("", *_ENDINGS.split())}
    forms |= {stem + stem[-1] + ending for ending in ("ed", "ing")}
    return sorted({word, *group, *(form for form in forms if _stem(form) == stem)})
