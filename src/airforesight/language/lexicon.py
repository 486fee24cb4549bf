"""The word classes and phrases that `clauses` recognizes, as regular expressions over normalized text."""

from airforesight.language.instruction import MASK
from airforesight.language.noun_phrase import COLOR_WORDS


def _join_alternatives(*lines: str) -> str:
    """Joins the "|"-separated `lines` into one group that ends at the end of a word."""
    return rf"(?:(?:{'|'.join(lines)})(?![\w'-]))"


PUNCTUATION = ",;:!?().\N{EM DASH}\N{EN DASH}"
DETERMINER = _join_alternatives("an?|the|my|our|his|her|their|some|any|that|this")
_COLOR_WORD = _join_alternatives(*COLOR_WORDS, "crimson|scarlet|golden|cyan|teal|cream|striped")
_COLOR = f"(?:(?:light|dark|bright|pale) )?{_COLOR_WORD}"
COLORS = rf"{_COLOR}(?: (?:and|or|&) {_COLOR})*"

_TASK_NOUN = "(?:mission|task|job|goal|target|objective|destination)"
# Politeness and urgency, which do not change the task.
COURTESY = _join_alternatives(
    "(?:hi|hello|hey|ok|okay)(?: there)?(?: drone| buddy)?|drone(?=[,:])|good (?:morning|afternoon|evening|luck)",
    "(?:many )?(?:thanks|thank you)(?: (?:so|very) much| a lot| in advance| for your help)?|cheers|thx",
    "please|pls|plz|kindly|just|now|right (?:now|away)|all ?right",
    "so|well(?=,)|also|maybe|perhaps|yes|go ahead(?:,| and)?",
    "(?:i'm )?sorry(?: to (?:bother|trouble) you)?(?:,? but)?|excuse me|do me a favou?r|for (?:me|us)",
    "(?:i )?hope (?:you're|you are|all is) well|how are you|much appreciated|(?:i )?appreciate it|by the way|actually",
    "(?:can|could|would|will) (?:you|u|we)(?: possibly| mind| be able to| be so kind as to)?",
    "let's|let us|try (?:to|and)",
    "(?:i|we)(?: need| want| would like|'d like) (?:you |the drone )?to|you (?:need|have) to|(?:do you|i) think",
    "i (?:believe|wonder if|was wondering if|hope)|see if",
    "you (?:can|could)|help(?: me| us)?|(?:i|we) need (?:your |some )?help",
    "if (?:you (?:can|could|would|please|don't mind)|possible)|when(?:ever)? (?:you(?:'re| are) )?ready",
    "when you (?:can|(?:get|have) a (?:chance|moment|minute|second))",
    "as (?:fast|quickly|soon) as (?:possible|you (?:safely )?can)",
    "asap|quick(?:ly)?|immediately|urgent(?:ly)?|hurry(?: up)?",
    "(?:it's|it is|this is) urgent|carefully|safely|be careful|the drone (?:should|must)|control the (?:drone|uav)",
    f"(?:(?:your|the|our|new|next|today's) ){{0,2}}{_TASK_NOUN}(?: is(?: to)?| ?[:=])",
)
# Steps that every flight begins with.
PREAMBLE = _join_alternatives("take[ -]?off|launch|lift off")

_MOVE = _join_alternatives(
    "(?:go|fly|head)(?:ing)?|move|navigate|travel|proceed|get|make your way|(?:take|bring|get|guide|lead) (?:me|us)",
    "(?:send|take|fly) the drone",
)
_MANNER = "(?: (?:straight|directly|over|out|on|up(?= to)|close))*"
SEARCH_VERB = "(?:(?:go|to) (?:and )?)?" + _join_alternatives(
    "find (?:me|us)(?= (?:an?|the|my|our) )|keep an eye out for|(?<=you )see|find(?:ing)?",
    "(?<=you )found|locat(?:e|ing)",
    "spot|seek(?: out)?|identify|detect|inspect|check(?:ing)?(?: on| out| for)?|track down",
    "(?:look|search|hunt|scan)(?:ing)?(?: around| out| the area)? for",
    "(?:(?:have|take) a )?look (?:at|for)|show (?:me|us)",
)
MOVE_VERB = _join_alternatives(
    f"{_MOVE}{_MANNER} (?:to|towards?|for|in the direction of)",
    "(?:to )?(?:reach|approach|visit)|(?:straight )?to|towards?",
    "(?:hover|stop|wait|hold position) (?:over|above|at)|until(?: you (?:see|find|reach|spot|get to))?",
)
LAND_VERB = _join_alternatives("land (?:by|near|beside|next to)")
STATEMENT = _join_alternatives(
    "there(?:'s| is| are| was| (?:should|might|may|must) be)|where(?:'s| is| are)|is there",
    "you(?:'ll| will| should)? (?:see|find|spot|come across)",
    "(?:i|we|you)(?:'m|'re| am| are) (?:looking|searching) for|(?:i|we)(?:'m|'re| am| are) trying to (?:find|locate)",
    "(?:i|we|someone|somebody)(?:'ve| have| has)? (?:reported|saw|spotted|parked|left|need|want)",
    "(?:i|we|someone|somebody)(?:'ve| have| has)? lost(?: track of| sight of)?",
    "(?:i|we) (?:can't|cannot) find",
)
# Words that express no step in any order. They form a whole clause, or precede a verb.
_SMALL_TALK_WORD = _join_alternatives(
    "(?:i|we|you|it|that|this)(?:'(?:d|m|re|s|ll|ve))?|me|us|my",
    "y?our|an?|the|am|is|are|was|be|been|have|has|had|do|got|if",
    "can|could|would|will|shall|should|might|must|to|for|of|about",
    "so|very|really|much|too|quite|ever|any|all|please|there",
    "love|like|mind|want|wanted|need|hope|hoping|wonder|wondering",
    "guess|reckon|suppose|know|sure|able|try|manage|ask|asking",
    "kind|good|great|nice|lovely|awesome|amazing|helpful|wonderful",
    "brilliant|fine|glad|happy|grateful|appreciated?|important|worried",
    "favou?r|job|task|request|question|chance|possible|trouble|help|helping|thanks|pretty|dear|friend|mate|buddy|team",
    "morning|afternoon|evening|day|today|weather|beautiful|doing|going|alright|oh|um|uh|hm+|yo|listen|sir",
)
SMALL_TALK = (
    rf"(?:(?:{_SMALL_TALK_WORD} ){{1,20}}?(?!(?<=if you )(?:see|find|spot))(?={SEARCH_VERB}|{_MOVE})"
    rf"|(?!{DETERMINER} \w+(?:[{PUNCTUATION}]|$))(?:{_SMALL_TALK_WORD} ){{0,20}}{_SMALL_TALK_WORD}"
    rf"(?=[{PUNCTUATION}]|$))"
)
_REFERENCE = _join_alternatives("it|him|her|them|the target")
REVISIT = _join_alternatives(
    f"(?:{SEARCH_VERB}|{MOVE_VERB}) {_REFERENCE}(?: out)?|(?:to )?{_MOVE}{_MANNER} there",
    "(?:go (?:and )?)?(?:have|take) a look|go (?:and )?(?:look|see|check)|go(?=[.!]|$)",
)
# Arrival ends above the target, so these need no step of their own.
ARRIVAL = _join_alternatives(
    f"(?:stop|hover|wait|stay|hold(?: position)?)(?: there| (?:over|above|at) {_REFERENCE}| overhead)?"
    f"(?: (?:when|once) you (?:arrive|get there|(?:find|reach) {_REFERENCE}))?",
)
LANDING = _join_alternatives(f"{LAND_VERB} {_REFERENCE}|land(?: there| nearby)?")
_SUBJECT = "(?:it|he|she|they|that|which|who|the target)"
COPULA = _join_alternatives(
    f"{_SUBJECT}'(?:s|re|ll be)|(?:{_SUBJECT} )?(?:is|are|was|were|lies|(?:should|will|might|may|must) be)"
)
REMARK = _join_alternatives(
    f"(?:{COPULA} |has gone |went )(?:missing|lost|(?:the|your) target|(?:underneath|below|beneath) you)|needs a visit",
    f"(?:{COPULA} )?(?:somewhere(?: out there| around here| nearby)?|out there|in the area|on the ground)",
)

_DIRECTION_PREFIX = _join_alternatives(
    COPULA,
    "about|roughly|approximately|approx|around|somewhere|probably|exactly|directly|straight|dead|due|just|off|over",
    f"right(?= {MASK})|at|@|to|towards?|on|in|by|an?|the|your|(?:bearing|heading|direction):?(?: of| is)?",
    "you(?:'ll| will| should) (?:find|see) (?:it|him|her|them)",
    "(?:last )?(?:seen|spotted)|located|lying|parked|(?:i|we) (?:last )?saw (?:it|him|her|them)",
)
_DIRECTION_SUFFIX = _join_alternatives(
    "(?:of|from) (?:you|us|me|here|the (?:drone|aircraft|uav)|your (?:current )?(?:heading|position|nose))",
    "of where you(?:'re| are)(?: facing| pointing)?",
    "turn|or so|somewhere|position|direction",
)
_DIRECTION_PART = rf"(?:{_DIRECTION_PREFIX} ){{0,8}}~?{MASK}+(?:-{MASK}+)?(?: {_DIRECTION_SUFFIX})*(?![\w'{MASK}-])"
_DIRECTION_VERB = f"(?:{_MOVE}|turn|bear|veer|take(?= a (?:heading|bearing))|look|search|try)"
DIRECTION = f"(?:{_DIRECTION_VERB} )?{_DIRECTION_PART}(?:,?(?: and)? {_DIRECTION_PART})?"

# A noun phrase is open: it consists of any words but the following two classes.
_FUNCTION_WORDS = (
    "an?|the|my|y?our|his|her|their|its|some|any|that|this|these",
    "those|i|me|we|us|you|it|he|him|she|they|them|there|here",
    "who|whose|which|what|where|when|whenever|why|how|and|or|but",
    "then|if|unless|while|whilst|until|till|once|because|than",
    "is|are|was|were|am|be|been|has|have|had|do|does|did|can|could|will|would|shall|should|may|might|must|needs?|lies",
    r"not?|non|nor|never|neither|none|nothing|cannot|dont|\w+n't",
    r"except\w*|exclud\w+|without|instead|rather|unlike|minus",
    "about|above|across|after|against|along|alongside|amid|among|amongst|around|as|at|atop|before|behind|below|beneath",
    "beside|besides|between|beyond|by|down|during|for|from|in",
    "inside|into|near|of|off|on|onto|opposite|out|outside|over",
    "past|per|round(?= the)|through|throughout|to|towards?|under",
    "underneath|up|upon|via|with|within|next|adjacent|apart",
    "away|back|nearby|close|closer|far|nearer|farther|further",
    "facing|(?:north|south|east|west)(?:ern|erly|bound|wards?)?",
    r"left|right|ahead|\w+wards?|\w*clockwise|c?cw|[nsew]",
    "[nsew]?[ns][ew]|up(?:wind|hill|stream)|down(?:wind|hill|stream)",
    r"all|each|every\w*|both|other|another|else|same|only|several",
    "many|more|most|least|first|second|third|fourth|fifth|last",
    r"\w+most|(?:near|clos|f[au]rth|bigg|larg|small|tall|high|low|long|short)est|(?:bigg|larg|small)er|middle",
    "one|two|three|four|five|six|seven|eight|nine|ten|twenty|thirty",
    r"forty|fifty|hundred|dozen|half|twice|again|\d+(?!x\d|wd)\w*",
    "met(?:er|re)s?|kilomet(?:er|re)s?|km|feet|ft|miles?|seconds",
    "minutes?|altitude|later|afterwards|tomorrow|tonight|today",
    "true|magnetic|compass|relative|absolute|azimuth|bearing|angle|elevation|port|knots|mph|kph|speed(?! ?boat)",
    "home|base|launch|takeoff|start|origin|waypoint|rtl|rth|somewhere",
    "anywhere|target|wearing|dressed|carrying|holding|riding",
    "painted|pushing|pulling|towing",
)
_COMMAND_WORDS = (
    "(?:go|fly|head|turn|stop+|hover|wait|stay|hold)(?:ing)?",
    "(?:land|return|follow|orbit|avoid|keep|climb|descend|ascend|pass)(?:ing)?",
    "(?:com|mov|tak|mak|leav|circl|chas|ris|rotat|paus|resum|continu|measur|div|escap|evad|dodg|us)(?:e|ing)",
    "(?:count|photograph|film|record|report|patrol+|survey|scan+|map+)(?:ing)?",
    "(?:watch|monitor|track|escort|skip+|drop+|deliver)(?:ing)?",
    "(?:find|look|search|get+|approach|remain|maintain|tell)(?:ing)?",
    "(?:send|spray|hit+|ram+|bypass|shadow|trail|tail|steer)(?:ing)?",
    "abort|emergency$|mayday|cancel|halt|freeze|disarm|loiter|retreat",
    "reverse|explore|forget|beware|pursue|went|drove|ran|low|high|fast|slow",
    'ignor(?:e|ing)(?! ")|disregard|omit|shun|snap|shoot|capture',
    "notify|alert|call|intercept|overfly|sweep|cruise|swerve|veer",
)
_RESERVED = rf"\b(?:{'|'.join((*_FUNCTION_WORDS, *_COMMAND_WORDS))})\b"
_COMPOUND = _join_alternatives(
    "(?:bus|truck|tram) stop|stop sign|traffic circle",
    "(?:trash|garbage|watering|jerry|gas|oil) can|(?:mobile|motor) home",
    r"\w+-and-\w+|go[ -][ck]art|land rover|pick[ -]up|pop[ -]up",
    "first[ -]aid|follow[ -]me|upside[ -]down|high[ -]vis(?:ibility)?",
    r"(?:north|south) (?:afric|americ|kore)an|(?:running|race|railway|train|athletics) track|off[ -]road|number \d+",
    r"(?:\d+|two|three|four|six)-(?:door|seater|wheel(?:e[rd])?|store?y|person|man)|all[ -]terrain|u-haul|e-\w+",
    "parking meter|landing (?:pad|strip|zone)|track field|climbing frame|watch tower|rest stop",
)
_TOKEN_CHARACTER = rf"(?:[^\s{PUNCTUATION}{MASK}]|\.(?=\w)|(?<=&amp);)"
_TOKEN = rf"(?={_TOKEN_CHARACTER}*?\w){_TOKEN_CHARACTER}+(?!{_TOKEN_CHARACTER})"
_ADVERB = r"(?!(?:family|elderly|dolly|trolly|lily|gully|woolly|curly|supply|assembly|\w+fly)\b)\w{3,}ly\b"
# In "the car driving north", the direction is the car's and not the vehicle's.
_PARTICIPLE = rf"(?!building|awning|crossing|clearing|railing|moped|flatbed)\w{{3,}}(?:ing|ed) {_DIRECTION_PART}"
POSTURE = _join_alternatives(
    rf"(?:standing|sitting|lying|laying|kneeling|crouching)(?: down| up)?|(?!{_PARTICIPLE})(?:walking|running|waving)"
)
# The lookahead stops at an apostrophe, so that the "s" of a possessive is not read as "south".
_HAS_RESERVED_WORD = rf"(?:(?!\w'){_TOKEN_CHARACTER})*?{_RESERVED}"
WORD = rf"{_COMPOUND}|(?!{COURTESY}|{REMARK}|{_ADVERB}|{_PARTICIPLE}|{_DIRECTION_PART}|{_HAS_RESERVED_WORD}){_TOKEN}"
# Between a determiner and a noun, these are modifiers, as in "the landing pad" and "a 2.5 m kayak".
MODIFIER = "(?:(?:big|large|small|little|old|wooden|metal) )?" + _join_alternatives(
    r"\d+(?:\.\d+)?[ -]?(?:m|ft|foot|met(?:er|re))", *_COMMAND_WORDS
)
ATTRIBUTE_MARKER = _join_alternatives("with|wearing|dressed in|carrying|holding|riding|pushing|pulling|towing")
CLOTHING = _join_alternatives(
    r"(?:\w*coat|jacket|[\w-]*shirt|top|vest|sweater|jumper|hoodie|fleece|parka|anorak|dress|skirt|\w*suit|uniform)s?",
    "(?:hat|cap|helmet|scarf|glove|boot|shoe|sneaker|trainer|backpack|rucksack|bag|poncho|apron|outfit|wheelchair)s?",
    r"jeans|trousers|pants|shorts|leggings|overalls|clothes|clothing|gear|camouflage|\w*glasses|high-vis|hi-vis",
)
# The start of an imperative clause in free text. "Low walls surround it" and "a horse, head down" have none.
COMMAND_START = (
    r"(?:(?:^|(?<=[.,;:!?] )|(?<=\band ))(?:then|afterwards|don't|do not|never|avoid|come|return|orbit|follow|stay)\b"
    rf"|(?:^|(?<=[.;!?] ))(?:please )?(?!\w+ing\b|low|high|fast|slow|find){_join_alternatives(*_COMMAND_WORDS)}"
    rf"(?=$|[.!]| (?:{'|'.join(_FUNCTION_WORDS)})\b))"
)
