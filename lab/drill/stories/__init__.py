"""The jobs that trials interrupt. Between them, they take the App through each of its writes."""

from lab.drill.stories.opening import Opening
from lab.drill.stories.stages import Stages
from lab.drill.stories.story import Story
from lab.drill.stories.upkeep import Upkeep

STORIES: dict[str, type[Story]] = {"opening": Opening, "upkeep": Upkeep, "stages": Stages}
