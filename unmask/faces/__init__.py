"""Finding faces, framing them and outlining their masks."""
