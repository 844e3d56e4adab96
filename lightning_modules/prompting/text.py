"""Writing a prompt, and finding the answer in a reply."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from metacomp.core.words import Words
from metacomp.datamodules.example import Example

THOUGHT = re.compile(r"<think>.*?(</think>|$)", re.DOTALL)
FENCED = re.compile(r"```(?:[\w+-]*[ \t]*\n)?(.*?)(?:```|$)", re.DOTALL)
IN_BACKTICKS = re.compile(r"`([^`]+)`")


class Prompt(NamedTuple):
    text: str
    messages: list[dict[str, str]]
    """The same for a chat model: each example is a question and its answer."""


class Layout:
    def __init__(self, instruction: str, template: str) -> None:
        parts = re.fullmatch(r"(.*)\{source\}(.*)\{target\}(.*)", template.replace("\\n", "\n"), re.DOTALL)
        if not parts:
            raise ValueError("the template needs {source}, and then {target}")
        self.instruction = instruction.replace("\\n", "\n")
        self.before, self.between, self.after = parts.groups()

    def prompt(self, source: Words, shots: Sequence[Example]) -> Prompt:
        """The most useful example stands last, next to the source."""
        questions = [self._asking(each) for each in (*(shot.source for shot in reversed(shots)), source)]
        questions[0] = f"{self.instruction}\n\n{questions[0]}" if self.instruction else questions[0]
        answers = [f"{' '.join(shot.target)}{self.after}" for shot in reversed(shots)]
        text, messages = "", []
        for question, answer in zip(questions, answers, strict=False):
            text += f"{question}{answer}\n\n"
            messages += [{"role": "user", "content": question.rstrip()}, {"role": "assistant", "content": answer}]
        return Prompt(
            text + questions[-1].rstrip(" "), [*messages, {"role": "user", "content": questions[-1].rstrip()}]
        )

    def _asking(self, source: Words) -> str:
        return f"{self.before}{' '.join(source)}{self.between}"

    def answer(self, reply: str, target_words: Collection[str]) -> str:
        """The reply less its thoughts, code fences and chatter, and less any further example that it makes up."""
        reply = THOUGHT.sub("", reply).strip()
        if fenced := FENCED.search(reply):
            reply = fenced[1].strip()
        asks, answers = self.before.strip(), self.between.strip()
        if answers and reply.startswith((answers, asks or answers)):  # It repeats the cue, or the whole question.
            reply = reply.partition(answers)[2]
        if asks:
            reply = reply.partition(f"\n{asks}")[0]
        lines = [reply] if fenced else reply.splitlines()
        candidates = [each.strip() for line in lines for each in _stretches(line, target_words) if each.strip()]
        best = max(candidates, key=lambda text: _likeness(text, target_words), default="")
        return best.removesuffix(self.after.strip()).strip()


def _stretches(line: str, target_words: Collection[str]) -> list[str]:
    """What may be the answer in `It is: f ( x )`, or in a sentence that quotes it."""
    lead, colon, rest = line.partition(": ")
    has_lead = colon and not any(word in target_words for word in f"{lead}:".split()[:1])
    quoted = [] if any("`" in word for word in line.split() if word in target_words) else IN_BACKTICKS.findall(line)
    return [rest if has_lead else line, *quoted]


def _likeness(text: str, target_words: Collection[str]) -> tuple[bool, bool]:
    """Whether it begins as a target may, and whether it has any target word. Of equals, the first is the answer."""
    words = text.split()
    return words[0] in target_words, any(word in target_words for word in words)
