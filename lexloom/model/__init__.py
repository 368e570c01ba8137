"""What a downstream team calls. Nothing here needs the trainer."""
