"""Teaches the shipped model the labels of a folder of recordings."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import torch

from .draws import Draws
from .events import draw_events
from .export import export_adapted
from .families import choose_families
from .heads import train_heads
from .lessons import CONDITIONS
from .model_file import Features, ModelFile
from .modulations import FAMILIES
from .recordings import Example, Signals, cut, read_examples

HELD_OUT = 5  # One example in this many of each label is kept for the score.
VERSIONS_OF_A_LABEL = 192  # A label with few examples has each cut in several ways,
MOST_VERSIONS = 24  # up to this many.
EVENTS_PER_DRAW = 64  # which bounds the memory
THRESHOLD = 0.5  # the default of `classify`


def _shipped_model() -> Path:
    """This folder is models/train in a checkout, and iqflow/train when it is installed."""
    above = Path(__file__).parents[1]
    return (above / "native" if (above / "native").is_dir() else above) / "modulation.safetensors"


def _tell(text: str) -> None:
    print(text, file=sys.stderr)


def _features(model: ModelFile, parts: Iterable[Signals]) -> Features:
    return Features(*map(torch.cat, zip(*(model.features(*part) for part in parts), strict=True)))


def _generated(draws: Draws, count: int) -> Iterable[Signals]:
    for start in range(0, count, EVENTS_PER_DRAW):
        conditions = CONDITIONS._replace(extracted_share=0.95)
        e = draw_events(draws, min(EVENTS_PER_DRAW, count - start), conditions)
        yield Signals(e.frames, e.counts, e.width_hz, e.duration_s)


def _answer(model: ModelFile, families: dict[str, str], signal: Signals) -> str:
    """As the stage chooses: first the family, and then its best label."""
    shares = dict(
        zip(model.labels, model.event_logits(*signal)[0].softmax(0).tolist(), strict=True)
    )
    shares.pop("unknown", None)  # It wins only by leaving no family enough.
    totals = dict.fromkeys(families.values(), 0.0)
    for label, share in shares.items():
        totals[families[label]] += share
    best = max(shares, key=lambda label: (totals[families[label]], shares[label]))
    return best if totals[families[best]] >= THRESHOLD else "unknown"


def _report(
    families: dict[str, str], taught: Counter[str], held: Counter[str], right: Counter[str]
) -> None:
    accuracy = {k: round(right[k] / held[k], 4) if held[k] else None for k in families}
    width = max(len(name) for name in ("family", *families, *families.values()))
    _tell(f"{'label':{width}}  {'family':{width}}  training  held out  right  accuracy")
    for k, family in families.items():
        share = f"{100 * right[k] / held[k]:.0f} %" if held[k] else "-"
        _tell(
            f"{k:{width}}  {family:{width}}  {taught[k]:8}  {held[k]:8}  {right[k]:5}  {share:>8}"
        )
    if unscored := [k for k in families if not held[k]]:
        _tell(f"A label needs {HELD_OUT} examples for a score: add some of {', '.join(unscored)}.")
    scores = {
        "held_out_accuracy": accuracy,
        "held_out_examples": {k: held[k] for k in families},
        "training_examples": {k: taught[k] for k in families},
    }
    print(json.dumps(scores))


def adapt(args: argparse.Namespace, device: torch.device) -> None:
    if args.output.is_dir() or not args.output.parent.is_dir():
        raise ValueError(f"{args.output}: the output must be a file in a folder that exists")
    examples = read_examples(args.folder)
    own = choose_families(examples, dict(args.family), _tell)
    if args.replace_labels and len(own) < 2:
        raise ValueError(
            f"{args.folder}: --replace-labels needs annotations with two core:label values or "
            f"more, but it has {list(own)}"
        )
    families = own if args.replace_labels else FAMILIES | own

    training: list[Example] = []
    held_out: list[Example] = []
    seen = Counter[str]()
    for example in examples:
        seen[example.label] += 1
        (training if seen[example.label] % HELD_OUT else held_out).append(example)
    taught = Counter(e.label for e in training)
    versions = {k: min(max(VERSIONS_OF_A_LABEL // n, 2), MOST_VERSIONS) for k, n in taught.items()}

    draws, shipped = Draws(args.seed, device), ModelFile(_shipped_model(), device, torch.float32)
    _tell(f"Cutting out {len(training)} examples")
    features = _features(shipped, (cut(e, draws, versions[e.label]) for e in training))
    answers = [e.label for e in training for _ in range(versions[e.label])]
    rehearsed = None
    if not args.replace_labels:
        _tell(f"Generating {args.rehearse} events of the shipped labels")
        rehearsed = _features(shipped, _generated(draws, args.rehearse))
    _tell("Training")
    heads = train_heads(
        shipped, list(families), features, answers, rehearsed, draws, args.steps, args.batch
    )
    settings = ("seed", "steps", "batch", "rehearse", "replace_labels")
    record = {"command": "adapt", "examples": taught} | {k: getattr(args, k) for k in settings}
    export_adapted(shipped.tensors | heads, shipped.metadata, families, args.output, record)

    model = ModelFile(args.output, device, torch.float32)
    right = Counter(e.label for e in held_out if _answer(model, families, cut(e, draws)) == e.label)
    _report(own, taught, Counter(e.label for e in held_out), right)
