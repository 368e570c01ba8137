"""One typed tree of a model's settings, and beside it the machine's resources."""

from lexloom.settings.given import GivenSettings, check_resources, check_settings
from lexloom.settings.resources import Resources
from lexloom.settings.sections import Settings

__all__ = ["GivenSettings", "Resources", "Settings", "check_resources", "check_settings"]
