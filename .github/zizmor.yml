rules:
  unpinned-uses:
    config:
      policies:
        # Users follow our `v1` tag. The others are kept by the makers of the tools that they set up.
        sturdybench/action/*: ref-pin
        actions/*: ref-pin
        docker/*: ref-pin
        mamba-org/setup-micromamba: ref-pin
        "*": hash-pin
