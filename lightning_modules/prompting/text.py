"""Writing a prompt, and finding the answer in a reply."""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import NamedTuple

from metacomp.core.errors import BadSettings
from metacomp.core.words import Words
from metacomp.datamodules.example import Example

FENCED = re.compile(r"```(?:[\w+-]*[ \t]*\n)?(.*?)(?:```|$)", re.DOTALL)
IN_BACKTICKS = re.compile(r"`([^`]+)`")


class Prompt(NamedTuple):
    text: str
    messages: list[dict[str, str]]
    """The same for a chat model: each example is a question and its answer."""


def does_not_fit(shortest: Prompt, model: str, other_cure: str) -> BadSettings:
    return BadSettings(
        f"Even with no examples, the prompt that ends in {shortest.text[-60:]!r} does not fit {model}. "
        f"Lower model.longest_reply, or {other_cure}."
    )


class TargetStyle:
    """What train's targets look like, to tell an answer from the chatter around it."""

    def __init__(self, targets: Collection[Words]) -> None:
        self.words = {word for target in targets for word in target}
        self.openings = {_opening(target[0]) for target in targets}
        self.has_colons = any(word.endswith(":") for word in self.words)
        self.has_backticks = any("`" in word for word in self.words)

    def likeliest(self, reply: str) -> str:
        """Of equally likely stretches, the first."""
        lines, candidates = reply.splitlines(), []
        for number, line in enumerate(lines):
            further = takewhile(self._goes_on, lines[number + 1 :])
            candidates.append(" ".join([self._without_lead(line), *further]) if not line.endswith(":") else line)
            candidates += [] if self.has_backticks else IN_BACKTICKS.findall(line)
        return max(filter(str.strip, candidates), key=self._likeness, default="")

    def _goes_on(self, line: str) -> bool:
        """As the second line of an SQL query does."""
        return any(word in self.words for word in line.split()[:1])

    def _without_lead(self, line: str) -> str:
        """The answer in `It is: f ( x )`."""
        lead, _, rest = line.strip().partition(": ")
        is_chatter = rest.strip() and _opening(lead) not in self.openings
        return rest if is_chatter and (not self.has_colons or _opening(rest) in self.openings) else line

    def _likeness(self, text: str) -> tuple[bool, bool, bool]:
        return not text.rstrip().endswith(":"), _opening(text) in self.openings, not self.words.isdisjoint(text.split())


def _opening(text: str) -> str:
    """Its first run of letters and digits, or else its first sign."""
    return "".join(re.findall(r"\w+|\S", text)[:1])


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

    def answer(self, reply: str, targets: TargetStyle) -> str:
        """The reply less its thoughts, code fences and chatter, and less any further example that it makes up."""
        reply = reply.rpartition("</think>")[2].partition("<think>")[0].strip()
        if fenced := FENCED.search(reply):
            reply = fenced[1].strip()
        asks, answers = self.before.strip(), self.between.strip()
        reply = reply.replace(f"**{answers}**", answers)
        if answers and reply.startswith((answers, asks or answers)):  # It repeats the cue, or the whole question.
            reply = reply.partition(answers)[2]
        if asks:
            reply = reply.partition(f"\n{asks}")[0]
        best = reply if fenced else targets.likeliest(reply)
        return best.strip().removesuffix(self.after.strip()).strip()
