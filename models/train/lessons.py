"""What is learnt from a batch: each module here turns one into a loss."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from . import views
from .draws import Draws
from .event_network import EventNetwork
from .events import Conditions, draw_events
from .network import Network
from .shapes import FRAME, VOTES, normalise

CONDITIONS = Conditions((4.0, 32.0), extracted_share=0.82, rough_share=0.75, is_hard=True)
# The generator launches the same kernels for any number of events, so a GPU makes many at once.
GPU_EVENTS_PER_DRAW = 8192
BYTES_TO_DRAW_AN_EVENT = 2**23
# An event costs more to make than to learn from, so each is used this often, turned and mirrored.
USES = 4
FRAMES_LEARNT = 2  # of each event, at each use

Batches = Iterator[tuple[Tensor, ...]]


class EventLesson(nn.Module):
    """The frame network learns from single frames, since it must also work on its own."""

    def __init__(self, network: Network, event_network: EventNetwork) -> None:
        super().__init__()
        self.network = network
        self.event_network = event_network

    def forward(self, *batch: Tensor) -> Tensor:
        singles, single_labels, frames, counts, extent, labels, is_extracted = batch
        with torch.no_grad():
            logits = self.network(normalise(frames.flatten(0, 1))).unflatten(0, (-1, VOTES))
        answers = self.event_network(frames, views.votes(logits, counts), extent)
        losses = functional.cross_entropy(answers.float(), labels, reduction="none")
        of_singles = self.network(singles.flatten(0, 1)).float()
        of_frames = functional.cross_entropy(of_singles, single_labels.flatten())
        return of_frames + (losses * is_extracted).mean()


def generated_batches(draws: Draws, batch: int) -> Batches:
    """For an EventLesson."""
    count = batch
    if draws.device.type == "cuda":
        memory = torch.cuda.get_device_properties(draws.device).total_memory
        count *= max(1, min(GPU_EVENTS_PER_DRAW, memory // BYTES_TO_DRAW_AN_EVENT) // batch)
    places = torch.arange(VOTES, device=draws.device).view(USES, FRAMES_LEARNT)
    while True:
        events = draw_events(draws, count, CONDITIONS)
        extent = views.extent(events.width_hz, events.duration_s)
        single_labels = events.frame_labels[:, None].expand(-1, FRAMES_LEARNT)
        for use in range(USES):
            frames = events.frames * draws.phasors(count, VOTES)[..., None]
            frames = frames.conj_physical() if use % 2 else frames
            singles = normalise(frames[:, places[use]].flatten(0, 1)).view(count, -1, FRAME)
            parts = singles, single_labels, frames, events.counts, extent, events.labels
            for rows in draws.permutation(count).split(batch):
                yield tuple(part[rows] for part in (*parts, events.is_extracted))
