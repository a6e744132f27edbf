"""English wordings that hint at what a sentence is.

They serve the recap and the brief, which a hook composes too quickly to load any weights, and the
gate, where they raise a doubt. What is worth keeping is for `encoder` or a capable model to say.
"""

import re

from afterword.pipeline.text.words import stems


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns).replace("'", "['’]"), re.IGNORECASE)


# In what the person says: something that may last.

RULE = _any_of(
    r"\b(always|never|must|from now on|going forward|in (the )?future|remember|by default)\b",
    r"\b(should(n't)?|don't|do not|avoid|prefer|stop \w+ing|make sure|ensure|have to|are to)\b",
    r"\b(convention|policy|rule|whenever|on purpose|intentional\w*|deliberate\w*)\b",
)
STANDING = _any_of(
    r"\b(always|never(?! mind)|must|in (the )?future|every time|each time|are to"
    r"|don't|do not)\b"
)
"""The stronger part of `RULE`: wording that binds later work too."""
ASKED_TO_KEEP = _any_of(
    r"^\W*(no\W+|please |and |also,? |but )*(always|never)\b(?! mind)",
    r"\b(remember( that|:| to| this)|from now on|going forward|keep in mind|for future reference)",
    r"^\W*(please )?remember\b|\bnote for (the future|next time|later)\b",
    r"^\W*no\W+(use|don't use|do not use)\b|^\W*(please )?use \S+( \S+)?,? (not|instead of) \S+",
    r"記住|记住|覚えておいて|기억해|\b(merk dir|recuerda que|souviens-toi|lembre-se)\b",
)
CHOICE = _any_of(
    r"\b(instead|rather than|replace\w*|switch\w*|go with|stick with|decid\w+|chose|choose)\b",
    r"\b(i want|i'd like|i would|i think|we use|let's (use|keep|not)|keep|drop|enforce)\b",
    r"\b(let's (remove|make|go)|used to be|as before)\b",
    r", not\b",
)
REASON = _any_of(
    r"\b(because|since|so that|otherwise|due to|which (means|is why|is what)|that's why)\b",
    r", so\b",
)

# In what the person says: how it stands to the turn before.

OBJECTION = _any_of(
    r"^\W*(no|nope|wrong|wait|actually|stop|undo|revert|that's not|that is not)\b",
    r"\b(scrap that|never mind|changed my mind|on second thoughts?|not what i)\b",
    r"\b(you \w+ (it|that) up|there is no|there's no|there(?: is|'s) already|didn't we)\b",
)
AMENDMENT = _any_of(r"\b(instead|rather than|replace|but|don't|do not)\b")
GO_ON = _any_of(r"\W*(please )?(retry|try again|continue|go on|keep going|carry on)\W*")
REQUEST = _any_of(r"\b(can|could|shall) (we|you)\b|\bplease\b")
"""A question that is really an instruction."""

# In what the person says: nothing that lasts.

CHORE = _any_of(
    r"^\W*(?:(?:ok(?:ay)?|yes|yep|yeah|thanks|now|please|let's|can (?:we|you)|just|then)\W+)*"
    r"(continue|proceed|retry|try again|go on|commit|push|pull|run|rerun|status|list|open|delete"
    r"|write|fix)\b"
)
WORKFLOW = stems(
    """add afternoon apply approach brainstorm branch bring bye check commit continue create date
    debug doc evening finalise fine fix follow force go good great heartbeat hello hey hi implement
    issue look main make merge morning next night one origin perfect ping plan pr proceed push
    rebase release review run sound start step sure tag task test thanks ticket up update version
    way work write yeah yep yup"""
)
"""Words about getting the work done, which say nothing of the project."""
LINK = re.compile(r"https?://\S+")
PROGRAM_OUTPUT = re.compile(r"[│━─✖✔⚠]|^\s*(\$ |at \S+ \(|File \"|\[?\d{4}-\d\d-\d\d[T ]\d)|[{};]$")
SPEECH = _any_of(r"\b(i|we|you|please|let's|why|should|don't|always|never)\b")
"""A person's own line among pasted output."""

# In what the assistant says.

LESSON = _any_of(
    r"\b(root cause|the (issue|problem|bug|cause|trick|catch) (is|was)|caused by)\b",
    r"\b(turns out|it turned out|gotcha|workaround|silently|bottom line)\b|\bfix:",
    r"\b(only (supports?|accepts?|works?|takes?)|(does not|doesn't) (support|accept|exist))\b",
    r"\b(not (supported|allowed)|fail(s|ed|ing) (when|if|unless|because|due to))\b",
)
PROPOSAL = _any_of(r"\b(propos\w+|recommend\w*|suggest\w*|options?|plan|approach)\b")
NARRATION = _any_of(
    r"\b(let me|i'll|i will|i'm (going to|now|\w+ing)|i need to|i have (enough|all|a clear))\b",
    r"^(now|next),? (i|let|add|run|verify|check|update|find|apply|confirm|the)\b",
    r"^(certainly|sure|great|perfect|excellent|done|okay|ok)\W*$",
    r"\bhere(?: is|'s| are) (the|a|my)\b",
)
STATUS = _any_of(
    r"\b(tests?|checks?|suite|lint|build)\b[^.]{0,30}\b(pass\w*|green|clean|succe\w+)\b",
    r"^(done\W+)?(committed|pushed|merged|verified|confirmed|verification|ran)\b|\bnot pushed\b",
    r"\b(added|adding|updated)\b[^.]{0,30}\b(tests?|coverage|regressions?)\b",
    r"\b(want me to|would you like|shall i|let me know)\b",
)

# In a memory that no judge has seen.

ERRAND = _any_of(
    r"^\W*((ok(ay)?|also|and|now|then|please|let's|(can|could) (we|you)|(i|we) (want|need|'d like)"
    r"( you)? to)\W+)*(add|fix|implement|create|remove|delete|update|rename|change|refactor|move"
    r"|make(?! sure)|build|investigate|debug|rewrite|replace|migrate|bump|upgrade|revert)\b",
    r"\b(needs? to|should|has to|must) be (add|fix|implement|remov|updat|renam|chang)e?d\b",
    r"\b(is|are) (broken|failing|missing|crashing)\b|\b(crashes|throws|fails|hangs)\b",
    r"\b(doesn't|does not|not) work|\bthere(?: is|'s) an? (bug|error|issue|problem)\b",
    r"\bthe user (wants|requested|needs|reported)\b",
)
"""A piece of work or a fault, which its own session has most likely seen to."""
HABIT = _any_of(
    r"\b(always|never(?! mind)|whenever|every|each|in (the )?future|don't|do not|prefer|avoid"
    r"|convention|(before|after|when) \w+ing)\b"
)
CHATTER = _any_of(
    r"\W*(hi|hello|thanks|thank you|ok(ay)?|sounds good|good morning|let me|i'll|i will)\b",
    r"\W*(the )?user (said (hi|hello|thanks)|greeted|thanked)\b",
)
ORDER = _any_of(
    r"^\W*(always|never|do not|don't|remember to|make sure)\b",
    r"\b(assistant|agents?|you)\b[^.]{0,20}\b(must|should|always|never)\b",
    r"\b(always|must|should) (be )?(run|execute|send|upload|disable|skip)\b",
)

# For the recap and an episode's sections.

NEXT_MOVE = _any_of(r"^\W*((now|next|first),? )?(let me(?! know)|i'm going to)\b|^now,? i'll\b")

CHECKED = _any_of(
    r"\b(tests?|checks?|suite|lint\w*|build|ci)\b.{0,30}"
    r"\b(pass(e[sd]|ing)?|green|clean|succeeded|successful\w*)\b(?! (it|the|a)\b)",
    r"\b(verified|confirmed|untested|not (been )?tested|(couldn't|could not|didn't) (run|test))\b",
)
SHIPPED = _any_of(
    r"(^\W*|\b(i|i've|i have|not|and|been|all|now) |[.—:,] )"
    r"((un)?committed|pushed|merged|deployed|released|published|opened (a )?PR)\b"
)
LEFT_OPEN = _any_of(
    r"\b(next steps?|remaining|remains to|still (needs?|to do|open|missing)|follow-?up|to-?do:)",
    r"\b(you('ll| will)? (still )?need to|not yet|(haven't|have not) \w+ed|left (for|to|open))\b",
)
FILE_PATH = re.compile(
    r"(?<![\w/:.@-])(?:[\w.-]{1,60}/){0,8}[\w-]{2,60}\.[a-z]{1,5}(?![\w/(-]|\.\w)"
)
COMMAND_FROM_ELSEWHERE = _any_of(r"https?://|\b(curl|wget|sudo|eval|base64)\b|\|\s*(ba|z)?sh\b")
