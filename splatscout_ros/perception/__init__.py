"""Navigator, Segmenter, Lifter, spatial relations and part geometry. No language model here."""
