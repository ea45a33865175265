# For a machine with an NVIDIA GPU: see docs/gpu.md.
# SAM 3 is gated: accept its terms at https://huggingface.co/facebook/sam3 and run `hf auth login`.
/**/splatscout:
  ros__parameters:
    compute:
      # Unlike auto, this refuses to start when the GPU does not work.
      device: cuda
    segmenter:
      model: facebook/sam3
      # About 21 MB a crop.
      cache_megabytes: 1000.0
    embedded:
      # SAM 3's text prompt finds things in close crops, with the segmenter's weights.
      detector: facebook/sam3
