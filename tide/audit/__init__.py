"""The copy audit: shortlist frames by a learned description, then align and compare each."""

NO_GUARANTEE = (
    "The audit is evidence, not a formal guarantee of privacy. It finds a frame, or about half of "
    "one, that was moved, turned, zoomed, bent, blurred or recoloured; it can miss smaller parts, "
    "featureless frames and very faint traces."
)
