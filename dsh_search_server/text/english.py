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
# What stands before the `t` of "isn't" and its kin.
_NEGATED = "ain aren can couldn didn doesn don hadn hasn haven isn mustn shouldn wasn weren won wouldn"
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
    e s es ed ing y ies ation ations
    ied ying ings ion ions ate ated ment ments er al ity ive ly ful ness ance ence ency encies ent able
"""
_COMMONEST_ENDINGS = 9

_stem = Stemmer.Stemmer("english", 0).stemWord
STOP_WORDS = frozenset(_STOP_WORDS.split())
CONTRACTIONS = frozenset({"s", "d", "ll", "m", "re", "ve"})
NEGATED = frozenset(_NEGATED.split())
_GROUP_OF = {_stem(form): group.split("/") for group in _IRREGULAR.split() for form in group.split("/")}


@lru_cache(maxsize=1024)
def inflections(word: str) -> list[str]:
    """Spell out a word's other forms, since the index holds words as they were written."""
    if not (word.isascii() and word.isalpha()):
        return [word]
    group = _GROUP_OF.get(_stem(word), [word])
    stem = _stem(group[0])
    # The stemmer keeps only the forms that it would connect. Those near the word itself matter most.
    forms = {base + ending for base in (stem, stem.rstrip("ei")) for ending in ("", *_ENDINGS.split())}
    near = (group[0][: len(group[0]) - cut] for cut in range(7) if len(group[0]) - cut >= len(stem))
    forms |= {base + ending for base in near for ending in ("", *_ENDINGS.split()[:_COMMONEST_ENDINGS])}
    forms |= {stem + stem[-1] + ending for ending in ("ed", "ing")}
    return sorted({word, *group, *(form for form in forms if _stem(form) == stem)})
