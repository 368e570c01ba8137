"""What a version is and when one is made: its manifest, fingerprint, refresh plan and promotion."""
