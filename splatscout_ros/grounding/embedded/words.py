"""Text into words, however it is typed, and words into lemmas."""

import re
import unicodedata
from collections.abc import Iterable

import simplemma

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.grounding.embedded import lexicon, vocabulary


def tokens(sentence: str) -> list[str]:
    """Every pause becomes a comma, and every opening bracket a round one."""
    decomposed = unicodedata.normalize("NFKD", sentence)
    sentence = "".join(each for each in decomposed if unicodedata.category(each) not in ("Mn", "Cf"))
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", sentence).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = re.sub(r"(^|(?<=[:,.] ))\W*(step |task )?\d+[.):]\s", "", _from_call(text.strip()))
    text = re.sub(r"[.;:!?](?!\w)|[\n\N{EM DASH}\N{EN DASH}]| -+ ", ",", text)
    text = re.sub(r"[_-]|(?<=[a-z]{3})/(?!off)", " ", re.sub(r"\b(\w+)n't\b", r"\1nt", text))
    text = re.sub(r"\b(that|where|there|what|it|let|i|we|you|they)'(s|d|m|ve|re|ll)\b", r"\1 \2", text)
    text = re.sub(r"(?<=s)'(?= \w)|'s\b", " 's ", re.sub(r"(?<!\w)'([^']*)'(?!\w)", r"\1", text))
    text = " ".join(re.findall(r"'s|\w+|[^\s.;:!?\"'`“”)\]}>]", text))
    text = re.sub(rf"\b({'|'.join(lexicon.SPELLINGS)})\b", lambda word: lexicon.SPELLINGS[word[0]], text)
    text = re.sub(r"(?<!the )(?<!my )\bright (?=next|beside|by|behind|under|below|above|in front|on top)", "", text)
    return re.sub(r"[\[{<]", "(", text).strip("(, ").split()


def _from_call(text: str) -> str:
    """A task planner's `grasp(mug, handle)` or `{"object": "mug", "part": "handle"}`, in words."""
    call = re.fullmatch(r"\w+\((.*)\)\W*|[({\[](.*)[)}\]]|(.*=.*)", text, re.S)
    slots: dict[str, str] = {}
    for argument in re.split(r",|(?<=\w) (?=\w+=)", "".join(call.groups(""))) if call else ():
        key, _, value = (each.strip(" \n\"'") for each in argument.replace(":", "=").rpartition("="))
        is_part = vocabulary.is_part(re.split("[ _]", value)[-1])
        slot = lexicon.SLOTS.get(key) if key else "thing" if "thing" not in slots else "part" if is_part else "place"
        if slot is None:
            raise unsupported([argument.strip()])
        if slot in slots.keys() - {"other"}:
            return text
        slots[slot] = value
    if not slots.keys() & {"thing", "part"}:
        return text
    thing = " ".join(filter(None, [slots.get("color"), slots.get("thing")]))
    return " at the ".join(
        filter(None, [" of the ".join(filter(None, [slots.get("part"), thing])), slots.get("place")])
    )


def singular(word: str) -> str:
    if word in lexicon.LEMMAS or not word.isalpha():
        return lexicon.LEMMAS.get(word, word)
    lemma = simplemma.lemmatize(word, lang="en").lower()
    return (
        lemma
        if word.endswith("s") or (lemma in vocabulary.NOUNS - {"light"} and not word.endswith(("ing", "ed")))
        else word
    )


class Words(list[str]):
    """Those that are still to be read."""

    def peek(self, phrases: Iterable[str], start: int = 0) -> str:
        return next((each for each in phrases if self[start : start + each.count(" ") + 1] == each.split()), "")

    def take(self, phrases: Iterable[str]) -> str:
        phrase = self.peek(phrases)
        del self[: len(phrase.split())]
        return phrase


def unsupported(words: Iterable[str]) -> GoalError:
    return GoalError(
        Code.UNSUPPORTED_QUERY,
        f"the embedded policy cannot check '{' '.join(words)}'; name one thing by its looks and its place, "
        "or use the chat policy (set vlm.model)",
    )
