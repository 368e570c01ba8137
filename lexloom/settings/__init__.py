"""One typed tree of settings."""

from lexloom.settings.given import GivenSettings, check_settings
from lexloom.settings.sections import Settings

__all__ = ["GivenSettings", "Settings", "check_settings"]
