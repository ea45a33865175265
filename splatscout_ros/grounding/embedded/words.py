"""Text into words, however it is typed, and words into lemmas."""

import re
import unicodedata

import simplemma

from splatscout_ros.grounding.embedded import lexicon, vocabulary


def tokens(sentence: str) -> list[str]:
    sentence = "".join(each for each in unicodedata.normalize("NFKD", sentence) if not unicodedata.combining(each))
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", sentence).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = re.sub(r"\b(that|where|i)'([sd])\b", r"\1 \2", re.sub(r"[_-]", " ", text))
    text = re.sub(r"(?<=s)'(?= \w)|'s\b", " 's ", re.sub(r"(?<!\w)'([^']*)'(?!\w)", r"\1", text))
    text = " ".join(re.findall(r"'s|\w+|[^\s.,;:!?\"'`“”)\]}>]", text))
    text = re.sub(rf"\b({'|'.join(lexicon.SPELLINGS)})\b", lambda word: lexicon.SPELLINGS[word[0]], text)
    return re.sub(r"[\[{<]", "(", text).lstrip("( ").split()


def singular(word: str) -> str:
    if word in lexicon.LEMMAS or not word.isalpha():
        return lexicon.LEMMAS.get(word, word)
    lemma = simplemma.lemmatize(word, lang="en").lower()
    return (
        lemma
        if word.endswith("s") or (lemma in vocabulary.NOUNS - {"light"} and not word.endswith(("ing", "ed")))
        else word
    )
