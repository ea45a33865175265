"""Trains the embedded policy's word tagger on the model-written requests in scripts/requests.

Run from the repository's root: python -m scripts.train_tagger

A line marks [the thing], {a part of it}, <a further condition> and |a place to look in|. No other word says which thing
is meant. Marked phrases are also exchanged between lines, so that the tagger goes by their places and not their nouns.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import batched, groupby
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch.nn import functional

from splatscout_ros.grounding.embedded.sentence import TAGGER_WEIGHTS, Role
from splatscout_ros.grounding.embedded.words import tokens
from splatscout_ros.models.tagger import HEADS, Head, WordEncoder
from splatscout_ros.settings import Settings

MARKS = {"[": Role.THING, "{": Role.PART, "<": Role.CONDITION, "|": Role.PLACE}
VARIANTS = 4  # of each line, besides itself
EPOCHS = 6
BATCH = 32
LEARNING_RATE = 3e-3

type Request = list[tuple[str, Role]]
type Batch = tuple[torch.Tensor, torch.Tensor]


def marked(line: str) -> Request:
    """The marks pass through the tokenizer as words, so that it treats the line as it would a user's."""
    line = re.sub(r"([\[{<|])(.*?)[\]}>|]", lambda span: f"zz{MARKS[span[1]]:d} {span[2]} zz{Role.TALK:d}", line)
    request, role = [], Role.TALK
    for word in tokens(line):
        if re.fullmatch(r"zz\d", word):
            role = Role(int(word[2]))
        else:
            request.append((word, role))
    return request


def phrases(request: Request) -> list[Request]:
    return [[*words] for _, words in groupby(request, lambda each: each[1])]


def varied(requests: Sequence[Request], rng: random.Random) -> Iterator[Request]:
    """With other phrases of the same roles, and at times with no pauses or no articles."""
    pools = defaultdict(list)
    for phrase in (phrase for request in requests for phrase in phrases(request)):
        pools[phrase[0][1]].append(phrase)
    for request in requests:
        for _ in range(VARIANTS):
            dropped = {word for word, chance in ((",", 0.2), ("the", 0.08)) if rng.random() < chance}
            variant = list[tuple[str, Role]]()
            for phrase in phrases(request):
                is_kept = phrase[0][1] == Role.TALK or variant[-1:] in ([("a", Role.TALK)], [("an", Role.TALK)])
                variant += phrase if is_kept or rng.random() < 0.2 else rng.choice(pools[phrase[0][1]])
            yield [each for each in variant if each[0] not in dropped]


def encoded(requests: Sequence[Request], encoder: WordEncoder) -> Iterator[Batch]:
    for _, alike in groupby(sorted(requests, key=len), len):
        for batch in batched(alike, BATCH):
            words = encoder([[word for word, _ in request] for request in batch]).half()
            yield words, torch.tensor([[role for _, role in request] for request in batch])


def trained(batches: Sequence[Batch], rng: random.Random) -> Head:
    head = Head(batches[0][0].shape[2], len(Role))
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, EPOCHS * len(batches), pct_start=0.1)
    for _ in range(EPOCHS):
        for words, roles in rng.sample(batches, len(batches)):
            optimizer.zero_grad()
            loss = functional.cross_entropy(head(words.float()).flatten(0, 1), roles.flatten(), reduction="sum")
            (loss / BATCH).backward()
            torch.nn.utils.clip_grad_norm_(head.parameters(), 2.0)
            optimizer.step()
            schedule.step()
    return head


def main() -> None:
    rng = random.Random(torch.manual_seed(0).initial_seed())
    files = sorted(Path(__file__).with_name("requests").glob("*.txt"))
    requests = [marked(line) for file in files for line in file.read_text().splitlines()]
    requests += [*filter(None, varied(requests, rng))]
    rng.shuffle(requests)
    batches = [*encoded(requests, WordEncoder(Settings().embedded.text_model))]
    heads = torch.nn.ModuleList(trained(batches, rng) for _ in range(HEADS))
    save_file(heads.half().state_dict(), TAGGER_WEIGHTS)


if __name__ == "__main__":
    main()
