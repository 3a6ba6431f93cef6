from tests.stories.conftest import is_enterprise, world

__all__ = ["is_enterprise", "world"]
