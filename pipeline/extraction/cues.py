"""English wordings that hint at what a sentence is.

They only rank and trim. Text in which none of them occurs, in whatever language, is still graded.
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
"""Plain enough to be kept with no model."""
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
EVERYWHERE = _any_of(
    r"\b(all|every|any|across) (of )?(my |our )?(other )?(projects?|repos?|repositories"
    r"|repository)\b"
)

# In what the person says: how it stands to the turn before.

OBJECTION = _any_of(
    r"^\W*(no|nope|wrong|wait|actually|stop|undo|revert|that's not|that is not)\b",
    r"\b(scrap that|never mind|changed my mind|on second thoughts?|not what i)\b",
    r"\b(you \w+ (it|that) up|there is no|there's no|there(?: is|'s) already|didn't we)\b",
)
AMENDMENT = _any_of(r"\b(instead|rather than|replace|but|don't|do not)\b")
GO_ON = _any_of(r"\W*(please )?(retry|try again|continue|go on|keep going|carry on)\W*")
NEW_TOPIC = _any_of(
    r"(also|btw|by the way|separately|additionally|one more thing|unrelated|here('s| is| are))\b"
)
REQUEST = _any_of(r"\b(can|could|shall) (we|you)\b|\bplease\b")
"""A question that is really an instruction."""

# In what the person says: nothing that lasts.

CHORE = _any_of(
    r"^\W*(?:(?:ok(?:ay)?|yes|yep|yeah|thanks|now|please|let's|can (?:we|you)|just|then)\W+)*"
    r"(continue|proceed|retry|try again|go on|commit|push|pull|run|rerun|status|list|open|delete"
    r"|write|fix)\b"
)
TASK = _any_of(r"(please )?(review|update|check|look|investigate|run|fix)\b")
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
BEHAVIOUR = _any_of(
    r"\bnow (?!has\b|is\b|pass)\w+s\b|\bno longer\b|\b(allows|controls|defaults to)\b"
)
ADMISSION = _any_of(
    r"\b(you're right|you are right|i apologi[sz]e|my mistake|i was wrong|good catch|i misread)\b"
)
PROPOSAL = _any_of(r"\b(propos\w+|recommend\w*|suggest\w*|options?|plan|approach)\b")
OFFER = _any_of(r"\b(would you like|do you (want|prefer)|alternative|recommended|shall i)\b")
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
LINE_NUMBER = _any_of(r"\blines? \d+")
CITES_MEMORY = _any_of(
    r"\b(per|according to|as stated in|from) (your |the |my )?`?"
    r"((CLAUDE|AGENTS|GEMINI)\.md|afterword)",
    r"\b(CLAUDE|AGENTS|GEMINI)\.md`? (says|states|notes)\b|\b(recalled|my) memor(y|ies)\b",
)

# For checking a memory once it is worded.

NOT_A_FACT = _any_of(
    r"^(consider|maybe|perhaps|please|an alternative)\b|\?$",
    r"\bthe assistant (will|has|is going)\b|\bthe user (asks|asked|suggests|wonders)\b",
)
"""A suggestion, a question or an account of the conversation."""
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
LIMIT = _any_of(
    r"\b(only|fail\w*|block\w*|reject\w*|remov\w+|ignor\w+|must|keep|lack\w*|miss\w*)\b"
)
"""What can be restated as a negation."""
CONDUCT = _any_of(r"\b(you|your|stop|ask me|from now on|remember|prefer|avoid|please|convention)\b")
"""Bears out a correction or a playbook rule."""
CONNECTED = _any_of(r"\b(connected|installed|available|set up|access to|MCP|integration)\b")
"""Bears out a capability."""
PEOPLE = _any_of(r"\b(owns?|owner|team|leads?|responsible|maintain(s|er)|on-?call|contact|role)\b")
"""Bears out context."""

# For the project's own stores: what the person likes, and how they answer a proposal.

LIKING = _any_of(
    r"\bi (\w+ly |much |do |also |always )?(prefer|hate|dislike|can't stand|(don't|do not) like)\b",
    r"\bi('d| would) (always|generally|usually) (rather|prefer)\b|\bmy preference is\b",
    r"\bi (\w+ly )?(like|love) (my|to|having|when|it when|short\w*|\w+s)\b",
    r"\b(keep|make) (your |the |all )?(answers|responses|replies|explanations|summaries)\b",
    r"\bbe (more |less |very )?(concise|brief|terse|verbose)\b|\b(answer|reply|respond) in\b",
    r"\b(always|never|stop|don't ever) (ask|tell|show|explain|apologi|summari|call me|check with)",
    r"\b(ask|check with) me (first|before)\b",
    r"\buse\b.{0,20}\b(spelling|english|emojis?|units)\b",
)
PASSING = _any_of(
    r"\b(prefer|like|hate|dislike) (this|that|these|those|it(?! when)|your|the"
    r"|option|how|[a-e1-6])\b",
    r"\b(here|for now|this time|in this case|for this)\b",
)
"""A liking that is about the matter at hand, and not about the person."""
ASSENT = _any_of(
    r"^\W*(yes|yep|yeah|sure|ok(ay)?\W*$|(i )?(agree|approve)d?|go (ahead|for it)|do (it|that)"
    r"|please do|(that )?(sounds|looks) (good|great|right)|lgtm|let's do (it|that)|sí|oui|ja)\b",
    r"^\W*ok(ay)?\W+(do|go|let's do)\b|^\W*(好|はい|네)",
)
REFUSAL = _any_of(
    r"^\W*(no(?! (problem|worries))|nope|nah|neither|(please )?(don't|do not)|let's not|rejected"
    r"|i'd rather not|i (don't|do not) want|nein|non)\b|^\W*(不要|不用|いいえ|아니)"
)
DEFERRAL = _any_of(
    r"^\W*(no\W+)?(not (now|yet|today|right now)|(maybe )?later|let's (wait|defer|postpone|park))\b"
)
PROPOSING = _any_of(
    r"\b(want me to|would you like|shall (i|we)|should (i|we)|may i|how about|(i|we) could)\b",
    r"\b(i('d| would)? (propose|recommend|suggest)|my (recommendation|proposal|suggestion))\b",
)
LEAD_IN = _any_of(
    r"^((\w+ )?question:|\d\.|(do you )?want me to|would you like (me )?to|(shall|should) (i|we)) "
)
INTENT = _any_of(r"^\W*(now,? )?(i'll|i will|let me|i'm going to)\b")
NEXT_MOVE = _any_of(r"^\W*((now|next|first),? )?(let me(?! know)|i'm going to)\b|^now,? i'll\b")

# For an episode's sections.

FAILURE = _any_of(
    r"\b(did(n't| not)|does(n't| not)|won't|still (doesn't|not)) (work|help|fix|solve)\w*\b",
    r"\bstill (fail|broken|crash|happen|get|see)\w*\b|\b(made (it|things) worse|dead end)\b",
    r"\b(first|previous|earlier|initial|my) (attempt|approach|try|fix)\b|\bi tried\b",
)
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
