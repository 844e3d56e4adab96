"""The numbering of all that the loose parser keeps scores for."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

import torch
from torch import Tensor

from metacomp.datamodules.grammar.loose.frames import Node
from metacomp.datamodules.grammar.rules import count_slots


class State(NamedTuple):
    """A frame, and perhaps the leaf in its first slot. That leaf often says what kind of thing the whole is."""

    frame: str
    first_leaf: str = ""


class Dot(NamedTuple):
    """How far the reading of a state has come. The source may take its slots in any order, with words between them."""

    state: State
    order: tuple[int, ...]
    slots_read: int


def _number(keys: Iterable[Hashable]) -> dict:
    return {key: number for number, key in enumerate(dict.fromkeys(keys))}


class Layout:
    def __init__(self, states: Sequence[State], labels: Sequence[str]) -> None:
        """`labels` has the label of each state."""
        self.states, self.labels = list(states), list(labels)
        self.state_numbers = _number(states)
        self.frame_numbers = _number(state.frame for state in states)
        self.dots = [
            Dot(state, order, slots_read)
            for state in states
            for order in permutations(range(count_slots(state.frame)))
            for slots_read in range(len(order) + 1)
        ]
        self.dots_of_state: dict[State, list[int]] = {state: [] for state in states}
        for number, dot in enumerate(self.dots):
            self.dots_of_state[dot.state].append(number)

        # A gap is a place for words in a frame. A place is a slot of a state, and a frame slot that of a frame.
        self.gaps = _number((dot.state.frame, dot.order, dot.slots_read) for dot in self.dots)
        self.places = _number([None, *((s, slot) for s in states for slot in range(count_slots(s.frame)))])
        self.frame_slots = _number(place and (place[0].frame, place[1]) for place in self.places)
        label_numbers = _number(labels)
        self.label_count = len(label_numbers)

        def index(numbers: dict, keys: Iterable[Hashable]) -> Tensor:
            return torch.tensor([numbers[key] for key in keys])

        self.label_of_state = index(label_numbers, labels)
        self.frame_of_state = index(self.frame_numbers, (state.frame for state in states))
        self.state_of_dot = index(self.state_numbers, (dot.state for dot in self.dots))
        self.gap_of_dot = index(self.gaps, ((dot.state.frame, dot.order, dot.slots_read) for dot in self.dots))
        self.place_of_dot = index(self.places, map(_slot_just_read, self.dots))
        self.frame_slot_of_place = index(self.frame_slots, (p and (p[0].frame, p[1]) for p in self.places))
        self.frame_of_dot = self.frame_of_state[self.state_of_dot]
        self.label_of_dot = self.label_of_state[self.state_of_dot]

        self.is_first = torch.tensor([dot.slots_read == 0 for dot in self.dots])
        is_last = torch.tensor([dot.slots_read == len(dot.order) for dot in self.dots])
        self.may_be_wordless = is_last & torch.tensor([len(dot.order) == 1 for dot in self.dots])
        self.completes = torch.eye(len(states)).double()[self.state_of_dot] * is_last[:, None]  # (dots, states)
        self.fits = torch.tensor([[self._fits(place, child) for child in states] for place in self.places])

    @classmethod
    def of(cls, trees: Iterable[Node], label: Callable[[str], str]) -> "Layout":
        nodes = [node for tree in trees for node in tree.nodes()]
        with_leaf = Counter(_with_first_leaf(node) for node in nodes)
        states = sorted({State(node.frame) for node in nodes} | {s for s, count in with_leaf.items() if count > 1})
        return cls(states, [label(state.frame) for state in states])

    def state(self, node: Node) -> State:
        state = _with_first_leaf(node)
        return state if state in self.state_numbers else State(node.frame)

    def knows(self, tree: Node) -> bool:
        return all(node.frame in self.frame_numbers for node in tree.nodes())

    def _fits(self, place: tuple[State, int] | None, child: State) -> bool:
        """A state's first slot takes its own leaf. The plain state takes whatever has no state of its own."""
        if place is None:
            return False
        parent, slot = place
        if slot > 0:
            return True
        if parent.first_leaf:
            return child.frame == parent.first_leaf
        return State(parent.frame, child.frame) not in self.state_numbers


def _with_first_leaf(node: Node) -> State:
    has_one = len(node.children) > 1 and not node.children[0].children
    return State(node.frame, node.children[0].frame if has_one else "")


def _slot_just_read(dot: Dot) -> tuple[State, int] | None:
    return (dot.state, dot.order[dot.slots_read - 1]) if dot.slots_read else None
