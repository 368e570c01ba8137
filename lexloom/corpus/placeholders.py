"""The tokens that stand for what was masked."""

PLACEHOLDERS = "<url>", "<email>", "<phone>", "<card>", "<id>", "<ip>", "<key>", "<private>"
URL, EMAIL, PHONE, CARD, ID, IP, KEY, PRIVATE = PLACEHOLDERS
