"""Whether unmasking helps a face recogniser, measured on labelled sets. Nothing here looks anyone up."""
