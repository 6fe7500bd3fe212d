"""Released names, whose code is in `nercrf.decoding`."""

from nercrf.decoding.decoder import MAX_READINGS, MIN_CANDIDATE_PROBABILITY, DecodeOptions, Decoder
from nercrf.decoding.lattices import Lattice

__all__ = ["MAX_READINGS", "MIN_CANDIDATE_PROBABILITY", "DecodeOptions", "Decoder", "Lattice"]
