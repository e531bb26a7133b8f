"""Any dictionary on one line, as it is written but without its comments, its layout and what every case says."""

import re
from collections.abc import Mapping

CUT = " ..."
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_LAYOUT = re.compile(rf"({_STRING})|(?:\s|//[^\n]*|/\*.*?(?:\*/|\Z))+", re.S)
_NEEDLESS_SPACE = re.compile(rf"({_STRING})| ?([{{}};]) ?|(?<=[()]) (?=[()])|(?<=\() | (?=\))")
_AS_USUAL = (
    r"FoamFile\{[^{}]*\}",
    r"interpolationSchemes\{default linear;\}",
    r"(?:writeFormat ascii|writeCompression (?:off|no|false|uncompressed)|timeFormat general|(?:write|time)Precision 6"
    r"|purgeWrite 0|stopAt endTime|runTimeModifiable (?:true|yes|on)|(?:edges|mergePatchPairs) \(\)"
    r"|printCoeffs \w+|writeFields (?:false|no)|transportModel Newtonian"
    r'|libs \("?(?:lib)?(?:sampling|forces|\w+FunctionObjects)(?:\.so)?"?\));',
)
_USUAL_ENTRY = re.compile(rf"(?:^|(?<=[{{}};]))(?:{'|'.join(_AS_USUAL)})")
_MANY_NUMBERS = re.compile(r"(\([-+.\de() ]{150})[-+.\de() ]{350,}")
_SHORTEST = 150


def condensed(text: str) -> str:
    text = _LAYOUT.sub(lambda found: found[1] or " ", text).strip()
    text = _NEEDLESS_SPACE.sub(lambda found: found[1] or found[2] or "", text)
    return _MANY_NUMBERS.sub(rf"\1{CUT})", _USUAL_ENTRY.sub("", text)).replace(";}", "}").removesuffix(";")


def within(texts: Mapping[str, str], room: int) -> dict[str, str]:
    """The longest are cut, all to one length. If that leaves too little of each, the last ones go."""
    kept = dict(list(texts.items())[: room // _SHORTEST])
    longest = room
    for done, length in enumerate(sorted(map(len, kept.values()))):
        longest = room // (len(kept) - done)
        room -= min(length, longest)
    return {name: text if len(text) <= longest else text[:longest] + CUT for name, text in kept.items()}
