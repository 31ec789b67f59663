"""Train the classifier or detect's networks, score a model file, or write labelled test frames."""

import argparse
import json
import sys
import time
from pathlib import Path

import torch

from .cli import ADAPT_SUMMARY, add_adapt_options, add_common_options, positive, run
from .draws import Draws
from .evaluation import HEADLINE_SNR_DB, evaluate
from .event_network import EventNetwork
from .export import export
from .fit_detect import fit_detect
from .frames import write_frames
from .lessons import EventLesson, generated_batches
from .modulations import FAMILIES
from .network import Network
from .training import train

PROGRAM = "python -m models.train"


def _fit(args: argparse.Namespace, device: torch.device) -> None:
    """The model file is also the checkpoint."""
    network, event_network = Network(len(FAMILIES)), EventNetwork(len(FAMILIES))
    lesson = EventLesson(network, event_network).to(device)
    batches = generated_batches(Draws(args.seed, device), args.batch)
    record: dict[str, object] = {
        "command": f"{PROGRAM} {args.command} --seed {args.seed} "
        f"--steps {args.steps} --batch {args.batch}",
        "seed": args.seed,
        "card": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        "torch": torch.__version__,
    }
    start = time.monotonic()
    for step, loss in train(lesson, batches, args.steps):
        seconds = round(time.monotonic() - start)
        print(f"step {step}/{args.steps}  loss {loss:.4f}  {seconds} s", file=sys.stderr)
        record |= {"steps": step, "seconds": seconds}
        export(network, FAMILIES, args.output, record, event_network=event_network)

    # Another seed, since the training seed would replay the training events' parameters.
    scores = evaluate(args.output, Draws(args.seed + 1, device), args.count)
    record |= {"accuracy": scores.accuracy, "snr_db": HEADLINE_SNR_DB}
    export(network, FAMILIES, args.output, record, event_network=event_network)
    print(json.dumps(scores._asdict(), indent=2))


def _score(args: argparse.Namespace, device: torch.device) -> None:
    scores = evaluate(args.model, Draws(args.seed, device), args.count)
    print(json.dumps(scores._asdict(), indent=2))


def _frames(args: argparse.Namespace, device: torch.device) -> None:
    low, high = args.snr
    if not low <= high:
        raise ValueError(f"--snr is {low} {high}: the lower limit comes first")
    if args.output.suffix != ".npy":
        raise ValueError(f"{args.output}: the output's name must end in .npy")
    truth = write_frames(args.output, Draws(args.seed, device), args.count, (low, high))
    print(f"wrote {args.count} frames to {args.output} and labels to {truth}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=PROGRAM, description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")

    fit = commands.add_parser("fit", help="train a network, export it and print its scores")
    fit.add_argument("--steps", type=positive, required=True)
    fit.add_argument("-o", "--output", type=Path, required=True, help="the model to write")
    fit.add_argument("--batch", type=positive, default=512, help="examples a step")
    fit.set_defaults(run=_fit, seed=1)

    detect = commands.add_parser("fit-detect", help="train the two networks of detect")
    detect.add_argument("--bands", type=positive, required=True, help="tiles to generate")
    detect.add_argument("-o", "--output", type=Path, required=True, help="the weights to write")
    detect.add_argument("--epochs", type=positive, default=7)
    detect.add_argument("--library", type=Path, default=Path("build/libiqflow_tile_steps.so"))
    detect.set_defaults(run=fit_detect, seed=1)

    add_adapt_options(commands.add_parser("adapt", help=ADAPT_SUMMARY))

    score = commands.add_parser("score", help="print a model file's scores on fresh events")
    score.add_argument("model", type=Path)
    score.set_defaults(run=_score, seed=2)

    for command in (fit, score):
        command.add_argument("--count", type=positive, default=8192, help="events for a score")

    frames = commands.add_parser("frames", help="write fresh frames and their labels")
    frames.add_argument(
        "-o", "--output", type=Path, required=True, help="NAME.npy; labels go to NAME.csv"
    )
    frames.add_argument("--count", type=positive, default=4096, help="frames to write")
    frames.add_argument(
        "--snr", type=float, nargs=2, default=HEADLINE_SNR_DB, metavar=("LOW_DB", "HIGH_DB")
    )
    frames.set_defaults(run=_frames, seed=3)

    for command in (fit, detect, score, frames):
        add_common_options(command)
    return parser


def main(argv: list[str] | None = None) -> None:
    run(_parser(), argv)


if __name__ == "__main__":
    main()
