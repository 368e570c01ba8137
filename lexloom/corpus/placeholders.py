"""The tokens that stand for what was masked."""

import re

PLACEHOLDERS = "<url>", "<email>", "<phone>", "<card>", "<id>", "<ip>", "<key>", "<private>"
URL, EMAIL, PHONE, CARD, ID, IP, KEY, PRIVATE = PLACEHOLDERS
PLACEHOLDER = re.compile(f"({'|'.join(PLACEHOLDERS)})")  # The group makes `split` keep them.
