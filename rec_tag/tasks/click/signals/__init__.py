"""The signals by which `recommend` finds and ranks items. Each has a file of its own."""

from rec_tag.tasks.click.signals.attributes import Attributes
from rec_tag.tasks.click.signals.base import Signal
from rec_tag.tasks.click.signals.conversion import Conversion
from rec_tag.tasks.click.signals.covisits import Covisits
from rec_tag.tasks.click.signals.recency import Recency
from rec_tag.tasks.click.signals.repeats import Repeats
from rec_tag.tasks.click.signals.taste import Taste
from rec_tag.tasks.click.signals.text import Text
from rec_tag.tasks.click.signals.trending import Trending

SIGNALS: list[Signal] = [
    Recency(),
    Trending(),
    Covisits(),
    Taste(),
    Text(),
    Attributes(),
    Repeats(),
    Conversion(),
]
